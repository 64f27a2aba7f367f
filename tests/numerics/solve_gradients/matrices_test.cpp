#include <random>

#include "tests/support/gradients.hpp"

namespace lacuna::testing {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::Pointwise;
using Sparse = SparseMatrix<double>;

class MatrixGradients : public GradientTest {
 protected:
  /// 6 x 6, with repeated entries and no symmetry.
  Sparse assemble(int shift = 1) {
    const MatrixBuilder<double> builder(context, 6, 6);
    kernel(context, "assemble", [&](Int step) {
      for_each(p, [&](Int i) {
        add_entry(builder, i, i, 3 + p[i] * p[i]);
        add_entry(builder, i, (i + step) % 6, sin(p[i]));
        add_entry(builder, i / 2, 0, p[i] * p[5 - i]);
      });
    })(shift);
    return builder.build();
  }

  Sparse assemble_blocks() {
    const MatrixBuilder<Eigen::Matrix2d> builder(context, 3, 3);
    kernel(context, "blocks", [&] {
      for_each(p, [&](Int i) {
        Matrix<double, 2, 2> block;
        block << p[i], 2 * p[i] * p[0], exp(p[i]), Double(1.0);
        add_entry(builder, i % 3, i / 2, block);
      });
    })();
    return builder.build();
  }

  Array<double> v{context, std::vector{1.0, -2.0, 0.5, 3.0, -1.5, 0.25}};
};

TEST_F(MatrixGradients, AProductHasTheGradientOfItsFormula) {
  const Array<int> rows(context, std::vector{0, 0, 1, 1, 0, 2});
  const Array<int> columns(context, std::vector{0, 5, 1, 3, 0, 2});
  const std::vector<double> gradient =
      gradient_of([&] { loss += sum(Sparse::from_triplets(context, 3, 6, rows, columns, p) * v); });
  EXPECT_THAT(gradient, ElementsAre(1, 0.25, -2, 3, 1, 0.5));
}

TEST_F(MatrixGradients, TripletsMayComeInAnyOrder) {
  constexpr int size = 9000;
  std::vector<std::pair<int, int>> places;
  for (int row = 0; row < size; ++row) {
    for (const int column : {row % 3, 3, 3, 4 + row % 2}) places.emplace_back(row, column);
  }
  const auto check = [&] {
    const Array<int> rows(context, places | std::views::keys);
    const Array<int> columns(context, places | std::views::values);
    const Array<double> values(context, rows.size(), {.differentiable = true});
    const Array<double> weights(context,
                                std::views::iota(1, size + 1) | std::views::transform([](int n) { return 1.0 * n; }));
    Tape tape(context);
    tape.record([&] { loss += sum(weights * (Sparse::from_triplets(context, size, 6, rows, columns, values) * v)); });
    tape.backward(loss);
    const std::vector<double> factors = v.to_vector();
    std::vector<double> expected(places.size());
    std::ranges::transform(places, expected.begin(), [&](auto at) { return (at.first + 1) * factors[at.second]; });
    EXPECT_EQ(values.grad().to_vector(), expected);
  };
  check();
  std::ranges::sort(places, {}, [](auto at) { return std::pair(at.second, at.first); });
  check();
  std::ranges::shuffle(places, std::mt19937(1));
  check();
}

TEST_F(MatrixGradients, ProductsLeadBackToTheKernelAndTheVector) {
  expect_right_derivatives([&] { weigh(assemble() * p); });
  expect_right_derivatives([&] { weigh(assemble().transpose_times(p * p)); });
  expect_right_derivatives([&] { weigh(assemble_blocks() * p); });
  expect_right_derivatives([&] { weigh(assemble_blocks().transpose_times(v)); });
}

TEST_F(MatrixGradients, ProductsWithSmallVectorsAndSeveralColumns) {
  const Array<Eigen::Vector2d> pairs(context, 3, {.storage = Storage::separate, .differentiable = true});
  const Array<double, 2> columns(context, {6, 2}, {.differentiable = true});
  expect_right_derivatives([&] {
    kernel(context, "spread", [&] {
      for_each(pairs, [&](Int i) { pairs[i] = Vector<double, 2>(p[i], p[i + 3]); });
      for_each(columns, [&](Int i, Int j) { columns(i, j) = p[i] + j * p[0]; });
    })();
    weigh(assemble_blocks() * pairs);
    loss += sum(sin(assemble() * columns));
  });
}

TEST_F(MatrixGradients, AlgebraOfAnyPatternsAndBlocks) {
  const Sparse identity = Sparse::identity(context, 6);
  expect_right_derivatives([&] { weigh((assemble() * 0.5 - assemble(2).transpose() + identity) * v); });
  expect_right_derivatives([&] { weigh((assemble() * assemble_blocks()) * v); });
  expect_right_derivatives([&] { weigh(assemble().with_block_size(3).elementwise_product(assemble_blocks()) * v); });
  expect_right_derivatives([&] { weigh((-assemble_blocks()).diagonal()); });
}

TEST_F(MatrixGradients, WhatIsOverwrittenOrEliminatedPassesNothingOn) {
  expect_right_derivatives([&] {
    Sparse a = assemble();
    a.set_coeff(1, 1, 5);
    a.set_coeff(4, 2, 7);
    weigh(a * v);
  });
  expect_right_derivatives([&] {
    Sparse a = assemble_blocks();
    const Array<double> b = p * p;
    a.eliminate(std::array{1, 4}, std::array{2.0, -3.0}, b);
    weigh(a * v + b);
  });
}

TEST_F(MatrixGradients, ABuilderServesSeveralMatricesInOneRecording) {
  const MatrixBuilder<double> builder(context, 6, 6);
  const auto add = kernel(context, "add", [&](Int shift) {
    for_each(p, [&](Int i) { add_entry(builder, i, (i + shift) % 6, p[i] * p[shift]); });
  });
  expect_right_derivatives([&] {
    builder.add(2, 3, 4.0);
    add(0);
    no_grad([&] { kernel(context, "constant", [&] { add_entry(builder, 0, 0, 2.0); })(); });
    add(1);
    Sparse a = builder.build();
    weigh(a * v);
    add(1);
    builder.refill(a);
    weigh(a * p);
  });
}

TEST_F(MatrixGradients, AStencilOnASparseFieldAssemblesWithItsGradient) {
  Layout<1> layout;
  const auto k = layout.root().pointer(2).bitmasked(4).place<double>("k", {.differentiable = true});
  const Tree<1> tree = layout.finalize(context);
  for (const int cell : {0, 1, 2, 4, 5}) k.write(cell, 0);
  expect_right_derivatives([&] {
    const MatrixBuilder<double> builder(context, 6, 6);
    kernel(context, "fill", [&] { for_each(k, [&](Int i) { k[i] = p[i]; }); })();
    kernel(context, "assemble",
           [&] { for_each(k, [&](Int i) { add_entry(builder, i, 0, k[i - 1] * k[i] + k[i + 1]); }); })();
    builder.add(3, 0, 1.0);
    weigh(builder.build() * v);
  });
}

TEST_F(MatrixGradients, ASecondPassForgetsTheFirstOnesMatrix) {
  const Scalar<double> other(context, {.differentiable = true});
  Tape tape(context);
  tape.record([&] {
    const MatrixBuilder<double> builder(context, 6, 6);
    kernel(context, "both", [&] {
      for_each(p, [&](Int i) {
        add_entry(builder, i, i, p[i]);
        other += 2 * p[i];
      });
    })();
    loss += sum(builder.build() * v);
  });
  tape.backward(loss);
  EXPECT_EQ(p.grad().to_vector(), v.to_vector());
  tape.backward(other);
  EXPECT_THAT(p.grad().to_vector(), ::testing::Each(2));
}

TEST_F(MatrixGradients, AConstantMatrixInARecordingNeedsNoGradients) {
  const Array<double> plain(context, 6);
  const std::vector<double> gradient = gradient_of([&] {
    const MatrixBuilder<double> builder(context, 6, 6);
    kernel(context, "twos", [&] { for_each(v, [&](Int i) { add_entry(builder, i, i, 2.0); }); })();
    plain.assign(builder.build() * v);
    loss += dot(plain, p);
  });
  EXPECT_THAT(gradient, Pointwise(DoubleNear(1e-15), (2 * v).to_vector()));
}

TEST_F(MatrixGradients, AnArrayWithoutAGradientOnTheWayIsNamed) {
  const Array<double> between(context, 6, {.name = "between"});
  expect_refused<UsageError>(
      [&] {
        const MatrixBuilder<double> builder(context, 6, 6);
        between.assign(p);
        kernel(context, "assemble", [&] { for_each(p, [&](Int i) { add_entry(builder, i, i, between[i]); }); })();
        weigh(builder.build() * v);
      },
      "has to come through array 'between'");
}

TEST_F(MatrixGradients, ARuleOfTheUsersCannotHideAMatrix) {
  expect_refused<UsageError>(
      [&] {
        const Sparse a = assemble();
        custom_gradient("product", [&] { weigh(a * v); }, {[] {}, [] {}});
      },
      "a 6 x 6 matrix");
}

TEST_F(MatrixGradients, SecondDerivativesAreRefused) {
  p.tangent().fill(1);
  EXPECT_TRUE(throws<UsageError>([&] { forward_mode(context, [&] { gradient_of([&] { weigh(assemble() * v); }); }); },
                                 "no second derivative"));
}

TEST_F(MatrixGradients, AProductInACheckpointHasItsGradient) {
  const Sparse a = Sparse::identity(context, 6) * 3;
  EXPECT_THAT(gradient_of([&] { checkpoint(2, [&](int) { loss += sum(a * p); }); }), ::testing::Each(6));
}

}  // namespace
}  // namespace lacuna::testing
