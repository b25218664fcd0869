#ifndef TRUENEAR_CPP_TRANSACTION_HPP
#define TRUENEAR_CPP_TRANSACTION_HPP

#include <thread>

#include "call.hpp"
#include "error.hpp"
#include "native_options.hpp"

TRUENEAR_NAMESPACE_BEGIN

// Makes one change of all that this thread does to a gallery until commit(), and rolls it back if
// the scope ends first. Other threads' calls on the gallery wait meanwhile, and throw InputError if
// it makes no call for 10 seconds. It must end on the thread that began it, and before the gallery
// is destroyed.
class [[nodiscard]] Transaction {
 public:
  Transaction(tn_gallery* gallery, const Progress& waiting)
      : gallery_(gallery), roll_back_(TRUENEAR_CALL(tn_gallery_rollback)) {
    detail::call_with_options(waiting, [&](const tn_write_options* native) {
      return TRUENEAR_CALL(tn_gallery_begin)(gallery, native);
    });
  }
  ~Transaction() {
    if (is_open_) roll_back_(gallery_);
  }
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;

  // If this fails, the transaction is rolled back.
  void commit() { end(TRUENEAR_CALL(tn_gallery_commit)); }
  void rollback() { end(roll_back_); }

 private:
  using End = tn_status (*)(tn_gallery*);

  void end(End call) {
    if (std::this_thread::get_id() != thread_) {
      throw InputError("a transaction must end on the thread that began it");
    }
    // The thread may have begun another one since, which is not this object's to end.
    if (!is_open_) throw InputError("the transaction has ended already");
    is_open_ = false;
    detail::check(call(gallery_));
  }

  tn_gallery* gallery_;
  End roll_back_;  // looked up at the start, so the destructor has nothing that can throw
  std::thread::id thread_ = std::this_thread::get_id();
  bool is_open_ = true;
};

TRUENEAR_NAMESPACE_END

#endif
