#include <nlohmann/json.hpp>

#include <cmath>

#include <lacuna/sparse/matrix_market.hpp>

#include "cli/commands.hpp"
#include "cli/common/console.hpp"
#include "cli/common/entries.hpp"
#include "cli/common/input_kind.hpp"
#include "cli/common/outputs.hpp"
#include "cli/info/mesh_info.hpp"
#include "cli/info/pattern_image.hpp"
#include "cli/info/volume_info.hpp"

namespace lacuna::cli {
namespace {

struct Census {
  std::int64_t stored_zeros = 0;
  std::int64_t not_finite = 0;
  int zero_diagonals = 0;
  int bandwidth = 0;
};

Census take_census(const SparseMatrix<double>& a) {
  Census census{.zero_diagonals = std::min(a.rows(), a.columns())};
  for_each_entry(a, [&](int row, int column, double value) {
    census.stored_zeros += static_cast<int>(value == 0);
    census.not_finite += static_cast<int>(!std::isfinite(value));
    census.zero_diagonals -= static_cast<int>(row == column && value != 0);
    census.bandwidth = std::max(census.bandwidth, std::abs(row - column));
  });
  return census;
}

void print_json(const SparseMatrix<double>& a, const Census& census) {
  const nlohmann::ordered_json facts{{"rows", a.rows()},
                                     {"columns", a.columns()},
                                     {"nonzeros", a.nonzeros()},
                                     {"stored_zeros", census.stored_zeros},
                                     {"not_finite", census.not_finite},
                                     {"zero_diagonals", census.zero_diagonals},
                                     {"bandwidth", census.bandwidth},
                                     {"symmetric", a.is_symmetric()},
                                     {"frobenius_norm", a.norm()},
                                     {"one_norm", a.norm(Norm::one)},
                                     {"infinity_norm", a.norm(Norm::infinity)}};
  fmt::print("{}\n", facts.dump(2));
}

void print_text(const SparseMatrix<double>& a, const Census& census) {
  print_row("matrix", "{} x {}, {}", format_count(a.rows()), format_count(a.columns()),
            a.is_symmetric() ? "symmetric" : "not symmetric");
  print_row("entries", "{} stored: {} zero, {} not finite", format_count(a.nonzeros()),
            format_count(census.stored_zeros), format_count(census.not_finite));
  print_row("diagonal", "{} zero", format_count(census.zero_diagonals));
  print_row("bandwidth", "{}", format_count(census.bandwidth));
  print_row("norms", "{:.9g} Frobenius, {:.9g} one, {:.9g} infinity", a.norm(), a.norm(Norm::one),
            a.norm(Norm::infinity));
}

void describe_matrix(Context& context, const InfoOptions& options) {
  SparseMatrix<double> a;
  Outputs outputs({options.input});
  outputs.add(options.image, [&](std::ostream& file) { write_png(file, draw_pattern(a)); });
  a = read_matrix_market(context, options.input);
  outputs.save();
  if (options.json) return print_json(a, take_census(a));
  print_text(a, take_census(a));
  if (!options.image.empty()) print_row("wrote", "{}", options.image);
}

}  // namespace

void run(Context& context, const InfoOptions& options) {
  switch (kind_of_input(options.input, InputKind::matrix)) {
    case InputKind::matrix: return describe_matrix(context, options);
    case InputKind::volume: return describe_volumes(context, options);
    case InputKind::triangles: return describe_triangles(options);
    case InputKind::tetrahedra: return describe_tetrahedra(options);
  }
}

}  // namespace lacuna::cli
