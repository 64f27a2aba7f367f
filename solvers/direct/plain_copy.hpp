#pragma once

#include "sparse/algebra/convert.hpp"

namespace lacuna::detail {

/// Brings matrices to the form that is factorized: single numbers of `double` that are not borrowed. A matrix with the
/// last one's pattern reuses the last copy, so that refactorizing it neither lists a pattern nor allocates.
class PlainCopy {
 public:
  template <class T>
  Csr<double> of(const Csr<T>& a) {
    if constexpr (std::same_as<T, double>) {
      if (a.block == 1 && !a.is_borrowed()) {
        *this = {};
        return a;
      }
    }
    if (a.pattern != source_ || a.block != block_) {
      *this = {};
      copy_ = Csr<double>::allocate(a.context, pattern_of_numbers(a), 1);
      source_ = a.pattern;
      block_ = a.block;
    } else if (copy_.values.use_count() > 1) {  // a tape or a preconditioner has kept the last factor
      copy_ = Csr<double>::allocate(a.context, copy_.pattern, 1);
    }
    with_constant_block(a.block, [&](auto block) { copy_numbers(a, block); });
    return copy_;
  }

 private:
  template <class T>
  void copy_numbers(const Csr<T>& a, auto block) {
    for_each_row(*a.context, *a.pattern, [&](int row_of_blocks) {
      double* next = copy_.at(a.pattern->offsets()[row_of_blocks] * block * block);
      for (int i = 0; i < block; ++i) {
        for (const std::int64_t slot : a.pattern->slots(row_of_blocks)) {
          for (int j = 0; j < block; ++j) *next++ = a.values[(slot * block + j) * block + i];
        }
      }
    });
  }

  std::shared_ptr<const Pattern> source_;
  int block_ = 0;
  Csr<double> copy_;
};

}  // namespace lacuna::detail
