#pragma once

#include "slicekit/verbs.hpp"
#include "verbs/devices.hpp"

// The verbs, for a caller that brings its own arrays: what a binding to another language needs.
namespace slicekit {

/// The caller's side of a verb.
class Caller : Immovable {
 public:
  /// Work on fewer bytes is over in microseconds, and is not announced.
  static constexpr int64_t kLongWork = 64 * KiB;

  virtual ~Caller() = default;

  /// The C-contiguous array that the verb will fill and return.
  virtual Array allocate(const Shape& shape, DType dtype, Device device, Contents contents) {
    return allocate_on(device, shape, dtype, contents);
  }

  /// False if `allocate` has other memory than the library's. It is then never asked for
  /// `LazyZeros`.
  virtual bool maps_zeros() const { return true; }

  /// Announces work on about `bytes`. It may be called several times, before and after `allocate`.
  void expect_work(int64_t bytes) {
    if (bytes >= kLongWork) begin_long_work();
  }

  /// Work that may last for seconds calls this now and then, on the caller's own thread. What it
  /// throws ends the work. In Python it may take milliseconds, because it waits for the GIL.
  virtual void check_interrupt() {}

 private:
  virtual void begin_long_work() {}
};

/// `ReadOptions` that borrow the fill value.
struct ReadMode {
  Mode mode = Mode::Raise;
  const Array* fill = nullptr;
};

inline ReadMode borrowed(const ReadOptions& options) {
  return {options.mode, options.fill ? &*options.fill : nullptr};
}

Array get(const Array& x, const Index& index, ReadMode options, Caller& caller);
void get(const Array& x, const Index& index, const Array& out, ReadMode options, Caller& caller);
void set(const Array& x, const Index& index, const Array& value, const WriteOptions& options,
         Caller& caller);
Array updated(const Array& x, const Index& index, const Array& value, const WriteOptions& options,
              Caller& caller);
Array embed(const Array& value, const Shape& shape, const Index& index, const WriteOptions& options,
            Caller& caller);

void set(const Array& x, const Index& index, const Part& value, const WriteOptions& options,
         Caller& caller);
Array updated(const Array& x, const Index& index, const Part& value, const WriteOptions& options,
              Caller& caller);
Array embed(const Part& value, const Shape& shape, const Index& index, const WriteOptions& options,
            Caller& caller);

}  // namespace slicekit
