// The context manager is native because Python code can be interrupted between any two lines, so a
// Ctrl-C as the block starts or ends would leave the transaction open and the gallery locked.
#include <utility>

#include "call.h"
#include "files.h"

namespace nb = nanobind;

namespace truenear::python {
namespace {

struct Transaction {
  Gallery* gallery;
  bool is_open = false;
};

void enter(Transaction& self) {
  const nb::object claim = nb::module_::import_("truenear._claim").attr("Claim")();
  run_with_options(nb::none(), [&](const tn_write_options* options) {
    return tn_gallery_begin(self.gallery->handle.get(), options);
  });
  self.gallery->claim = claim;
  self.is_open = true;
}

void leave(Transaction& self, nb::handle type, nb::handle /*value*/, nb::handle /*trace*/) {
  if (!std::exchange(self.is_open, false)) return;
  self.gallery->claim.reset();  // while no other thread can have begun the next
  Call().run([&self, succeeded = type.is_none()]() -> tn_status {
    // A generator that holds the block open may be resumed on any thread of a pool.
    tn_gallery_adopt_transaction(self.gallery->handle.get());
    if (succeeded) {
      return tn_gallery_commit(self.gallery->handle.get());
    }
    // This fails only if closing has rolled back already, which must not hide the block's error.
    tn_gallery_rollback(self.gallery->handle.get());
    return TN_OK;
  });
}

}  // namespace

void bind_transaction(nb::module_& module, nb::class_<Gallery>& gallery) {
  const auto nullable = nb::arg().none();
  nb::class_<Transaction>(module, "Transaction")
      .def("__enter__", &enter)
      .def("__exit__", &leave, nullable, nullable, nullable);
  gallery.def(
      "transaction", [](Gallery& self) { return Transaction{&self}; }, nb::keep_alive<0, 1>());
}

}  // namespace truenear::python
