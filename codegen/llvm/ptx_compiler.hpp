#pragma once

#include <lacuna/core/context.hpp>

#include "codegen/lower/program.hpp"

namespace lacuna::detail {

class CodeGenerator;

/// Compiles programs to PTX that any GPU from sm_75 on can run. Compiling needs no GPU. For one thread at a time.
class PtxCompiler {
 public:
  /// The options say where to keep PTX between runs. Throws DeviceError in a build without CUDA.
  explicit PtxCompiler(const ContextOptions& options);
  ~PtxCompiler();

  /// Sets the module's PTX.
  void compile(const Program& program, Module& result);
  [[nodiscard]] std::string llvm_listing(const Program& program);
  [[nodiscard]] std::string ptx_listing(const Program& program);

 private:
  std::unique_ptr<CodeGenerator> generator_;
};

}  // namespace lacuna::detail
