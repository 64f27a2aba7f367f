#pragma once

#include <lacuna/snode/layout.hpp>

#include "snode/gpu/gpu_tree.hpp"

namespace lacuna::testing {

template <class T, int Axes>
detail::TreeStorage& storage_of(const Field<T, Axes>& field) {
  return *detail::Internals::of(field).tree();
}

/// Leaves the field's tree as a kernel that writes to it would, so that the next small access runs on the GPU. On the
/// CPU it does nothing.
template <class T, int Axes>
void keep_on_gpu(const Field<T, Axes>& field) {
  if (storage_of(field).gpu() != nullptr) (void)detail::OnGpu(storage_of(field), detail::Use::write);
}

}  // namespace lacuna::testing
