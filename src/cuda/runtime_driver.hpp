#pragma once

// The driver's contexts. The runtime can only make one current by creating it, and cannot go back
// to having none. These may be called once the runtime has found a GPU.
namespace slicekit::cuda::driver {

/// Null if the thread has none.
void* current_context() noexcept;
void set_current_context(void* context) noexcept;

/// The context that the runtime, and so every other library, uses on a GPU. It is kept for ever.
void* primary_context(int ordinal);

}  // namespace slicekit::cuda::driver
