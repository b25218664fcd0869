// Finds a basis from a sample of rows. Nothing here bears on correctness.
#pragma once

#include <memory>
#include <span>

#include "cpu/basis.hpp"
#include "cpu/layout/crew.hpp"
#include "cpu/session.hpp"

namespace truenear::cpu {

// Those of a layout to be.
struct Rows : codes::RowSource {
  size_t gallery_rows;
};

// As many as repay turning each query, in a gallery of this size.
size_t most_reflections(size_t dim, size_t gallery_rows);

// Whether the basis does about as well on these rows as on its own. The measure is its *tail
// share*: how much of a row's length is left after a stage, on average over the rows and the turned
// stages.
bool suits(const Session& session, const Basis& basis, const Rows& rows, const Crew& crew);

// A frame and a rotation; or null if the rows spread too evenly over the directions to gain by one.
std::unique_ptr<Basis> fit_basis(const Session& session, const Rows& rows, const Crew& crew);

// Sets the weights and the gains, given the rows' order.
void fit_scales(const Session& session, Basis& basis, const Rows& rows,
                std::span<const uint16_t> order, const Crew& crew);

}  // namespace truenear::cpu
