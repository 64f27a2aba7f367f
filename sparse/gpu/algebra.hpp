// What sparse/algebra/algebra.hpp and its neighbors do on the host, for matrices on the GPU. Each function means what
// its namesake there does. No result refers to borrowed memory.
#pragma once

#include <span>

#include "sparse/assembly/assemble.hpp"
#include "sparse/gpu/gpu_csr.hpp"

namespace lacuna::detail {

/// The entries are one run, on the GPU.
GpuCsr assemble(const std::shared_ptr<ContextState>& context, ScalarType type, const Entries& entries);
GpuCsr reassemble(const GpuCsr& previous, const Entries& entries);

/// The pattern of `count` positions on the GPU, which lie inside the extents and may repeat.
std::shared_ptr<const GpuPattern> pattern_of(const ContextState& context, int rows, int columns, const int* row_indices,
                                             const int* column_indices, std::int64_t count);

/// The spans are on the GPU. The offsets and indices are copied, and the values are not.
template <class T, class Offset>
GpuCsr borrow_on_gpu(const std::shared_ptr<ContextState>& context, int rows, int columns,
                     std::span<const Offset> offsets, std::span<const int> indices, std::span<const T> values,
                     int block);

GpuCsr with_block(const GpuCsr& a, int block);
GpuCsr transpose(const GpuCsr& a);

GpuCsr scale(const GpuCsr& a, double factor);
GpuCsr add(const GpuCsr& a, const GpuCsr& b, double sign);
GpuCsr elementwise_product(const GpuCsr& a, const GpuCsr& b);
GpuCsr product(const GpuCsr& a, const GpuCsr& b);

/// y = A x, for one vector of the matrix's type. `y` is aligned to 16 bytes, as cuSPARSE needs.
void multiply(const GpuCsr& a, const void* x, void* y);

void copy_diagonal(const GpuCsr& a, void* diagonal);
void set_to_outer_product(const GpuCsr& a, double factor, const void* y, const void* x, int count);
void look_up(const GpuCsr& a, const int* rows, const int* columns, std::int64_t count, void* values);
double norm(const GpuCsr& a, Norm kind);
bool is_symmetric(const GpuCsr& a);

/// `fixed` and `values` are on the host, and are known to be sound. `b` is on the GPU, or null.
GpuCsr eliminate(const GpuCsr& a, std::span<const int> fixed, std::span<const std::byte> values, void* b);

}  // namespace lacuna::detail
