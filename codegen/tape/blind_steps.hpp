// Steps that stand for what a tape cannot differentiate. They do nothing going backward, but refuse a gradient that
// would have to pass through them.
#pragma once

#include "codegen/tape/foreign_work.hpp"
#include "codegen/tape/path.hpp"

namespace lacuna::detail {

/// The host reads floats, and may compute with them.
std::unique_ptr<Step> make_read_step(const Datum& datum);

/// `nodes` are those that the tape has met before the work.
std::unique_ptr<Step> make_foreign_step(ForeignWork work, const Path::Nodes& nodes);

/// The datum was computed out of the tape's sight, and nobody can ask for its gradient instead.
std::unique_ptr<Step> make_unseen_origin_step(const Datum& datum);

}  // namespace lacuna::detail
