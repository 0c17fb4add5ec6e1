#pragma once

#include <cstdint>
#include <functional>

namespace mmkgc::cuda {

// Returns the address of that many floats of device memory, valid for work queued on the stream.
using Allocate = std::function<std::uintptr_t(std::int64_t)>;

// Whether the driver and the device can run this build's kernels.
bool serves(int device);

// Queues every row of a kernel on `stream`. Never waits for the device.
template <class Kernel>
void launch(const Kernel& kernel, int device, std::uintptr_t stream, const Allocate& allocate);

}  // namespace mmkgc::cuda
