#pragma once

namespace mmkgc::cpu {

// Runs every row of a kernel on registers of `Width` floats, on at most `threads` threads.
template <int Width, class Kernel>
void launch(const Kernel& kernel, int threads);

}  // namespace mmkgc::cpu
