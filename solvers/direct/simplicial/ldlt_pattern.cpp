#include "solvers/direct/simplicial/ldlt_pattern.hpp"

namespace lacuna::detail {
namespace {

std::int64_t room_for_entries(const Symbolic& symbolic) {
  return std::min(symbolic.pattern->size(), symbolic.entries) + 1;
}

}  // namespace

std::int64_t LdltPattern::bytes(const Symbolic& symbolic) {
  return room_for_entries(symbolic) * sizeof(OrderedEntry) + symbolic.entries * (sizeof(Multiplier) + sizeof(int)) +
         3 * sizeof(int) * symbolic.size();
}

LdltPattern::LdltPattern(const std::shared_ptr<MemoryBudget>& memory, const Symbolic& symbolic) {
  const int size = symbolic.size();
  const Pattern& pattern = *symbolic.pattern;
  const Permutation& order = symbolic.columns;
  entries = {memory, size, room_for_entries(symbolic), [&](int k, OrderedEntry* next) {
               for (const std::int64_t slot : pattern.slots(order.original[k])) {
                 const int line = pattern.indices()[slot];
                 const int position = order.position[line];
                 *next = {static_cast<int>(slot), line, position};
                 next += position <= k ? 1 : 0;
               }
               return next;
             }};

  // A row of L covers the paths of the elimination tree from its entries in the matrix up to its diagonal. A path ends
  // below one that was walked before it, so the row is gathered from the back.
  std::vector<int> parent(size, -1);
  std::vector<int> last_row(size);
  std::vector<int> gathered(size);
  rows = {memory, size, symbolic.entries - size, [&](int k, Multiplier* next) {
            last_row[k] = k;
            int first = size;
            for (const OrderedEntry& entry : entries[k]) {
              int length = 0;
              for (int j = entry.position; last_row[j] != k; j = parent[j]) {
                if (parent[j] < 0) parent[j] = k;
                last_row[j] = k;
                gathered[length++] = j;
              }
              while (length > 0) gathered[--first] = gathered[--length];
            }
            while (first < size) next++->column = gathered[first++];
            return next;
          }};

  std::vector<int>& lengths = last_row;
  std::ranges::fill(lengths, 0);
  for (int p = 0; p < rows.size(); ++p) ++lengths[rows.items()[p].column];
  columns = {memory, size, rows.size(), [&](int j, int* next) { return next + std::exchange(lengths[j], 0); }};
  for (int k = 0; k < size; ++k) {
    for (int p = rows.starts()[k], end = rows.starts()[k + 1]; p < end; ++p) {
      Multiplier& entry = rows.items()[p];
      entry.place = columns.starts()[entry.column] + lengths[entry.column]++;
      columns.items()[entry.place] = k;
    }
  }
}

}  // namespace lacuna::detail
