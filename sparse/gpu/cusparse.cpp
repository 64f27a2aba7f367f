#include "sparse/gpu/cusparse.hpp"

#include "sparse/storage/lazy.hpp"

namespace lacuna::detail {
namespace {

/// Opening takes a Gpu::Lock, which the constructor of a service may not: the context holds a lock meanwhile.
struct CusparseService {
  explicit CusparseService(ContextState& /*context*/) {}

  Lazy<std::unique_ptr<Cusparse>> cusparse;
};

}  // namespace

Cusparse& cusparse_of(ContextState& context) {
  return *context.service<CusparseService>().cusparse.get([&] { return Cusparse::open(context); });
}

}  // namespace lacuna::detail
