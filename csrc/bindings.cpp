// Exposes each kernel as  cpu.NAME(width, threads, fields)  and
// cuda.NAME(device, stream, allocate, fields). Tensors become raw pointers unchecked:
// mmkgc_dgl/ops/native.py is the only caller, and it does the checking.
#include <pybind11/functional.h>
#include <pybind11/pybind11.h>

#include <utility>

#include "cpu/launch.h"
#include "cpu/process.h"
#include "cuda/launch.h"
#include "kernels/all.h"

namespace py = pybind11;

namespace mmkgc {
namespace {

// Converts to whichever type the field that it initialises has.
struct Field {
  py::handle value;

  operator Size() const { return value.cast<Size>(); }
  operator float() const { return static_cast<float>(value.cast<double>()); }
  template <class T>
  operator T*() const {
    return reinterpret_cast<T*>(value.attr("data_ptr")().cast<std::uintptr_t>());
  }
};

template <class Kernel, std::size_t... Index>
Kernel from_fields(const py::tuple& fields, std::index_sequence<Index...>) {
  if (fields.size() != sizeof...(Index)) throw py::type_error("wrong number of kernel arguments");
  return Kernel{Field{PyTuple_GET_ITEM(fields.ptr(), Index)}...};
}

#ifdef MMKGC_CPU
int widest_register() {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl")) {
    return 16;
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return 8;
#endif
  return 4;
}

template <class Kernel, std::size_t Fields>
void run_on_cpu(int width, int threads, const py::tuple& fields) {
  if (width > widest_register()) throw py::value_error("this CPU has no registers that wide");
  const auto kernel = from_fields<Kernel>(fields, std::make_index_sequence<Fields>());
  const py::gil_scoped_release release;
#if defined(__x86_64__)
  if (width == 16) return cpu::launch<16>(kernel, threads);
  if (width == 8) return cpu::launch<8>(kernel, threads);
#endif
  cpu::launch<4>(kernel, threads);
}
#endif

#ifdef MMKGC_CUDA
template <class Kernel, std::size_t Fields>
void run_on_cuda(int device, std::uintptr_t stream, const cuda::Allocate& allocate,
                 const py::tuple& fields) {
  const auto kernel = from_fields<Kernel>(fields, std::make_index_sequence<Fields>());
  cuda::launch(kernel, device, stream, allocate);
}
#endif

}  // namespace

PYBIND11_MODULE(MMKGC_MODULE, module) {
#ifdef MMKGC_CPU
  auto on_cpu = module.def_submodule("cpu");
  on_cpu.def("widest_register", &widest_register);
  on_cpu.def("is_amd_with_avx512", &cpu::is_amd_with_avx512);
  on_cpu.def("flush_denormals", &cpu::flush_denormals_on_all_threads);
  on_cpu.def("retain_freed_memory", &cpu::retain_freed_memory);
#define BIND_CPU(Kernel, name, fields) on_cpu.def(name, &run_on_cpu<Kernel, fields>);
  MMKGC_KERNELS(BIND_CPU)
#endif

#ifdef MMKGC_CUDA
  auto on_cuda = module.def_submodule("cuda");
  on_cuda.def("serves", &cuda::serves);
#define BIND_CUDA(Kernel, name, fields) on_cuda.def(name, &run_on_cuda<Kernel, fields>);
  MMKGC_KERNELS(BIND_CUDA)
#endif
}

}  // namespace mmkgc
