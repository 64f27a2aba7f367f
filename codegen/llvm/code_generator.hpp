#pragma once

#include <llvm/IR/Module.h>
#include <llvm/Support/Error.h>
#include <llvm/Target/TargetMachine.h>

#include <lacuna/core/context.hpp>

#include "core/fail.hpp"
#include "core/platform/disk_cache.hpp"

namespace lacuna::detail {

inline void require(llvm::Error error) {
  if (error) fail<InternalError>("LLVM failed: {}", llvm::toString(std::move(error)));
}

template <class T>
T require(llvm::Expected<T> result) {
  require(result.takeError());
  return std::forward<T>(*result);
}

/// Tells LLVM of this processor and of NVIDIA's. Safe from any thread, any number of times.
void register_targets();

inline std::string task_name(std::size_t index) { return fmt::format("task_{}", index); }

/// Turns modules into one machine's code, by way of the cache folder if the options name one.
class CodeGenerator {
 public:
  struct Code {
    std::string bytes;
    bool from_cache = false;
  };

  /// `first_passes` is a pipeline that runs before the usual one, and ends with a comma unless it is empty.
  CodeGenerator(std::unique_ptr<llvm::TargetMachine> machine, const ContextOptions& options,
                std::string first_passes = {});

  [[nodiscard]] const llvm::TargetMachine& machine() const { return *machine_; }
  [[nodiscard]] std::unique_ptr<llvm::Module> new_module(llvm::LLVMContext& context) const;

  /// Each of these optimizes the module, unless it finds the code in the cache.
  [[nodiscard]] Code find_or_generate(llvm::Module& module, llvm::CodeGenFileType kind);
  [[nodiscard]] std::string generate(llvm::Module& module, llvm::CodeGenFileType kind) const;
  [[nodiscard]] std::string listing(llvm::Module& module) const;

 private:
  void optimize(llvm::Module& module) const;
  [[nodiscard]] std::string recipe_of(const llvm::Module& module) const;

  std::unique_ptr<llvm::TargetMachine> machine_;
  std::string pipeline_;
  std::optional<DiskCache> disk_cache_;
};

}  // namespace lacuna::detail
