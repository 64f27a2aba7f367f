// The sine and the exponential subtract a multiple of a constant that is split into parts (Cody and Waite), and
// evaluate a polynomial on what is left. The polynomials minimize the largest relative error, which is below 0.1 of a
// last place.
#include "codegen/llvm/inline_math.hpp"

#include <cmath>
#include <numbers>
#include <span>

namespace lacuna::detail {
namespace {

using Llvm = llvm::Value*;

/// Every part is positive, so that subtracting none of it keeps the sign of a zero.
constexpr float half_pi[] = {0x1.921fb4p+0F, 0x1.4442dp-24F, 0x1.84698ap-48F};
constexpr float log_of_two[] = {0x1.62e43p-1F, -0x1.05c61p-29F};

// From the lowest power up.
constexpr float sine_over_cube[] = {-0x1.555544p-3F, 0x1.1106c6p-7F, -0x1.991bf4p-13F};
constexpr float cosine[] = {1, -0.5F, 0x1.55554ap-5F, -0x1.6c0c24p-10F, 0x1.99e61cp-16F};
constexpr float exponential[] = {1, 1, 0x1.fffffcp-2F, 0x1.555492p-3F, 0x1.5558b6p-5F, 0x1.1239a2p-7F, 0x1.6a4748p-10F};

constexpr float widest_angle = 1 << 14;
/// Within this, the exponential is a normal number.
constexpr float widest_exponent = 87;
constexpr int fraction_bits = 23;

class Writer {
 public:
  Writer(llvm::IRBuilder<>& builder, Llvm x)
      : b_(builder), x_(x), bits_type_(x->getType()->getWithNewType(builder.getInt32Ty())) {}

  /// The cosine is the sine of a quarter turn more.
  InlineMath sine(int quarter_turns) {
    const auto [count, r] = reduce(2 * std::numbers::inv_pi_v<float>, half_pi);
    const Llvm square = b_.CreateFMul(r, r);
    // Adding 0 makes the cube of -0 positive, and so the sine of -0 negative.
    const Llvm odd = fma(fma(square, r, number(0)), polynomial(sine_over_cube, square), r);
    const Llvm even = polynomial(cosine, square);
    const Llvm is_odd_turn = b_.CreateIsNotNull(b_.CreateAnd(count, 1));
    const Llvm magnitude =
        quarter_turns == 0 ? b_.CreateSelect(is_odd_turn, even, odd) : b_.CreateSelect(is_odd_turn, odd, even);
    const Llvm turns = b_.CreateAdd(count, llvm::ConstantInt::get(bits_type_, quarter_turns));
    const Llvm sign = b_.CreateShl(b_.CreateAnd(turns, 2), 30);
    return {b_.CreateBitCast(b_.CreateXor(bits_of(magnitude), sign), x_->getType()), is_within(widest_angle)};
  }

  InlineMath exp() {
    const auto [count, r] = reduce(std::numbers::log2e_v<float>, log_of_two);
    const Llvm scaled = b_.CreateAdd(bits_of(polynomial(exponential, r)), b_.CreateShl(count, fraction_bits));
    return {b_.CreateBitCast(scaled, x_->getType()), is_within(widest_exponent)};
  }

 private:
  struct Reduced {
    Llvm count;  ///< an integer, of which only the low bits are right
    Llvm rest;
  };

  /// Adding a large number rounds to a whole one, and leaves that in the low bits.
  Reduced reduce(float reciprocal, std::span<const float> parts) {
    const Llvm large = number(0x1.8p23F);
    const Llvm shifted = fma(x_, number(reciprocal), large);
    const Llvm whole = b_.CreateFSub(shifted, large);
    Llvm rest = x_;
    for (const float part : parts) rest = fma(whole, number(-part), rest);
    return {bits_of(shifted), rest};
  }

  Llvm polynomial(std::span<const float> coefficients, Llvm at) {
    const Llvm lowest = number(coefficients.front());
    return coefficients.size() == 1 ? lowest : fma(polynomial(coefficients.subspan(1), at), at, lowest);
  }

  Llvm is_within(float limit) {
    return b_.CreateFCmpOLE(b_.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, x_), number(limit));
  }
  Llvm fma(Llvm a, Llvm b, Llvm c) { return b_.CreateIntrinsic(llvm::Intrinsic::fma, {x_->getType()}, {a, b, c}); }
  Llvm number(float value) { return llvm::ConstantFP::get(x_->getType(), value); }
  Llvm bits_of(Llvm value) { return b_.CreateBitCast(value, bits_type_); }

  llvm::IRBuilder<>& b_;
  Llvm x_;
  llvm::Type* bits_type_;
};

/// While the type holds every whole number up to the quotient, rounding makes its whole part at most one too large.
/// Either way the type holds what is left, so the result is exact.
InlineMath inline_fmod(llvm::IRBuilder<>& b, Llvm x, Llvm y) {
  const auto number = [&](double value) { return llvm::ConstantFP::get(x->getType(), value); };
  const Llvm dividend = b.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, x);
  const Llvm divisor = b.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, y);
  const Llvm whole = b.CreateUnaryIntrinsic(llvm::Intrinsic::trunc, b.CreateFDiv(dividend, divisor));
  const Llvm left = b.CreateIntrinsic(llvm::Intrinsic::fma, {x->getType()}, {b.CreateFNeg(whole), divisor, dividend});
  const Llvm rest = b.CreateSelect(b.CreateFCmpOLT(left, number(0)), b.CreateFAdd(left, divisor), left);
  const Llvm is_whole_exact = b.CreateFCmpOLT(whole, number(std::exp2(x->getType()->getFPMantissaWidth())));
  return {b.CreateCopySign(rest, x), b.CreateAnd(is_whole_exact, b.CreateFCmpOLT(divisor, number(INFINITY)))};
}

}  // namespace

std::optional<InlineMath> emit_inline_math(llvm::IRBuilder<>& builder, Op op, llvm::ArrayRef<llvm::Value*> operands) {
  const Llvm x = operands[0];
  if (op == Op::fmod) return inline_fmod(builder, x, operands[1]);
  if (!x->getType()->getScalarType()->isFloatTy()) return std::nullopt;
  switch (op) {
    case Op::sin: return Writer(builder, x).sine(0);
    case Op::cos: return Writer(builder, x).sine(1);
    case Op::exp: return Writer(builder, x).exp();
    default: return std::nullopt;
  }
}

}  // namespace lacuna::detail
