#include "spatial/contact/detector.hpp"

#include <lacuna/runtime/launch/kernel.hpp>
#include <lacuna/runtime/trace/parallel.hpp>

#include "spatial/contact/ccd.hpp"

namespace lacuna::detail::contact {

Detector::Detector(Context& context, Surface surface, const Margins& margins)
    : context_(context),
      surface_(std::move(surface)),
      margins_(margins),
      broad_phase_(context, surface_, margins.reach()),
      zeros_(context, surface_.shortest_edges.size()) {}

bool Detector::are_equal(const Points& a, const Points& b) const {
  if (Internals::of(a).get().data() == Internals::of(b).get().data()) return true;
  return kernel(context_, "contact (comparing)", [&] {
    Bool is_same = true;
    for_each(a, [&](const Int& node) {
      for (int axis = 0; axis < 3; ++axis) is_same = is_same && a[node][axis] == b[node][axis];
    });
    return is_same;
  })();
}

const NearPairs& Detector::near_pairs(const Points& x) {
  if (near_pairs_ && are_equal(x, near_pairs_->positions)) {
    near_pairs_->positions = x;  // which the next comparison will probably meet again
  } else {
    near_pairs_ = find_near_pairs(context_, surface_, broad_phase_, margins_, still(x));
  }
  return *near_pairs_;
}

double Detector::safe_share(const Points& x, const Points& step) {
  return find_safe_share(context_, surface_, broad_phase_, margins_, {context_, surface_, x, step});
}

bool Detector::is_clear(const Points& from, const Points& to) {
  const auto step = new_scratch<Eigen::Vector3d>(context_, from.size());
  kernel(context_, "contact (comparing)",
         [&] { for_each(step, [&](const Int& node) { step[node] = to[node] - from[node]; }); })();
  return safe_share(from, step) == 1;
}

std::string Detector::intersection_or_touch(const Points& x, const std::function<std::string()>& find_buried) {
  if (const std::int64_t key = near_pairs(x).first_touching; key != no_key)
    return surface_.describe(key) + (margins_.thickness > 0 ? " are no further apart than the thickness" : " touch");
  if (trusted_ && are_equal(x, *trusted_)) return {};
  if (const std::int64_t key = find_intersection(broad_phase_, still(x)); key != no_key)
    return surface_.describe(key) + " intersect";
  std::string buried = find_buried();
  if (buried.empty()) trust(x);
  return buried;
}

}  // namespace lacuna::detail::contact
