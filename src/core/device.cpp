#include "slicekit/device.hpp"

#include <utility>

#include "core/text.hpp"

namespace slicekit {
namespace {

thread_local void* current_stream = nullptr;

}  // namespace

std::string Device::name() const {
  if (kind != Cuda) return kind == Cpu ? "cpu" : "pinned";
  return ordinal == 0 ? "cuda" : joined("cuda:", int{ordinal});
}

StreamScope::StreamScope(void* stream) : before_(std::exchange(current_stream, stream)) {}
StreamScope::~StreamScope() { current_stream = before_; }
void* StreamScope::current() { return current_stream; }

}  // namespace slicekit
