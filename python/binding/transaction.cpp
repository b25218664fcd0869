// The context manager is native because Python code can be interrupted between any two lines, so a
// Ctrl-C as the block starts or ends would leave the transaction open and the gallery locked.
#include "call.h"
#include "files.h"

namespace nb = nanobind;

namespace truenear::python {
namespace {

struct Transaction {
  tn_gallery* gallery;
};

void enter(const Transaction& self) {
  run_with_options(nb::none(), [&](const tn_write_options* options) {
    return tn_gallery_begin(self.gallery, options);
  });
}

void leave(const Transaction& self, nb::handle type, nb::handle /*value*/, nb::handle /*trace*/) {
  Call().run([&self, succeeded = type.is_none()]() -> tn_status {
    if (succeeded) {
      return tn_gallery_commit(self.gallery);
    }
    // This fails only if closing has rolled back already, which must not hide the block's error.
    tn_gallery_rollback(self.gallery);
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
      "transaction", [](Gallery& self) { return Transaction{self.handle.get()}; },
      nb::keep_alive<0, 1>());
}

}  // namespace truenear::python
