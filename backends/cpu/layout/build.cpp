#include "cpu/layout/order.hpp"
#include "cpu/row_coder.hpp"

namespace truenear::cpu {

std::unique_ptr<Segment> Segment::lay_out(const Session& session,
                                          const tn_layout_request& request) {
  const Crew crew(session.host, request);
  const Rows rows{{session.view(request.rows), request.row_count, request.erased},
                  request.gallery_rows};
  if (rows.is_all_erased()) return nullptr;
  const auto* like = reinterpret_cast<const Segment*>(request.like);

  std::shared_ptr<const Basis> basis;
  std::vector<uint16_t> order;
  if (like != nullptr && like->basis().is_fitted && suits(session, like->basis(), rows, crew)) {
    basis = like->basis_;
    order = order_by_neighbourhood(session, *basis, rows, crew);
  } else {
    std::unique_ptr<Basis> fitted = fit_basis(session, rows, crew);
    if (!fitted) return nullptr;
    order = order_by_neighbourhood(session, *fitted, rows, crew);
    fit_scales(session, *fitted, rows, order, crew);
    basis = std::move(fitted);
  }

  auto layout = std::make_unique<Segment>(session, request.rows, basis, order);
  const size_t row_work = session.dim * (2 * basis->rotation.size() + 64);
  crew.for_each_run(rows.count, row_work, kPanelRows, [&](size_t first, size_t end) {
    RowCoder coder(session, *basis);
    for (size_t row = first; row < end; row += kPanelRows) {
      coder.load(rows, std::span(order).subspan(row, std::min(kPanelRows, end - row)));
      coder.store(*layout, row / kPanelRows);
    }
  });
  return layout;
}

}  // namespace truenear::cpu
