#include "snode/storage/tree_image.hpp"

#include <climits>

#include "core/bytes.hpp"
#include "core/gpu/copy.hpp"
#include "snode/gpu/gpu_tree.hpp"

namespace lacuna::detail {
namespace {

constexpr std::string_view for_image = "keeping a tree for the backward pass";

std::int64_t extent_of(const TreeStorage& tree, int pool) {
  return tree.gpu() != nullptr ? tree.gpu()->pool(pool).extent() : tree.pool(pool).extent();
}

std::span<std::byte* const> chunks_of(const TreeStorage& tree, int pool) {
  return tree.gpu() != nullptr ? tree.gpu()->pool(pool).chunks() : tree.pool(pool).chunks();
}

/// Calls `visit(first, count)` to cover the chunks. On a GPU, those of one call follow each other in memory, and are
/// short enough for one strided copy. On the host they come one by one, in parallel.
template <class Visit>
void for_each_run(const TreeStorage& tree, int pool, std::int64_t count, std::int64_t bytes, Visit visit) {
  if (tree.gpu() == nullptr) {
    return tree.context()->parallel_for(count, divide_up(bytes_a_thread, bytes), [&](auto begin, auto end) {
      for (std::int64_t chunk = begin; chunk < end; ++chunk) visit(chunk, 1);
    });
  }
  const std::span<std::byte* const> chunks = chunks_of(tree, pool);
  const std::int64_t stride = tree.structure().pools[pool].chunk_bytes;
  for (std::int64_t first = 0, end = 1; first < count; ++end) {
    if (end < count && bytes < bytes_a_thread && chunks[end] == chunks[end - 1] + stride) continue;
    visit(first, end - first);
    first = end;
  }
}

}  // namespace

TreeImage::Stripe TreeImage::stripe_of(const TreeStorage& tree, const NodeInfo& node, std::int64_t offset,
                                       std::int64_t bits, std::int64_t blocks) {
  const std::int64_t blocks_a_chunk = std::int64_t{1} << tree.structure().pools[node.pool].chunk_shift;
  const std::int64_t words = divide_up(std::min(blocks, blocks_a_chunk) * node.block_cells * bits, Bits::word_bits);
  return {node.pool, offset, words * Bits::word_bits / CHAR_BIT, divide_up(blocks, blocks_a_chunk)};
}

void TreeImage::add_stripes(const TreeStorage& tree, int field, std::int64_t blocks, std::vector<Stripe>& stripes) {
  const std::span<const FieldInfo> fields = std::span(tree.structure().fields).subspan(field);
  for (const FieldInfo& member : fields.first(fields[0].members)) {
    for (const std::int64_t plane : member.planes) {
      const std::int64_t start = member.interleaved ? plane - member.member_offset : plane;
      stripes.push_back(stripe_of(tree, tree.node(member.node), start, member.stride * CHAR_BIT, blocks));
      if (member.interleaved) return;
    }
  }
}

TreeImage::TreeImage(TreeStorage& tree, std::vector<int> fields, bool with_topology, Place place)
    : fields_(std::move(fields)), has_topology_(with_topology) {
  std::optional<OnGpu> gpu_tree;
  if (tree.gpu() != nullptr) gpu_tree.emplace(tree, Use::read);
  for (const int field : fields_) {
    const Derivative* const derivative = tree.derivative(field);
    states_.push_back(derivative != nullptr ? derivative->state() : Derivative::State::live);
    const int pool = tree.node(tree.structure().fields[field].node).pool;
    if (states_.back() != Derivative::State::zero) add_stripes(tree, field, extent_of(tree, pool), stripes_);
  }
  if (with_topology) save_topology(tree);
  std::int64_t bytes = 0;
  for (const Stripe& stripe : stripes_) bytes += stripe.bytes * stripe.chunks;
  data_ = Allocation(tree.context()->memory(), bytes, for_image, Contents::undefined,
                     place == Place::with_the_tree ? tree.context()->gpu() : nullptr);
  transfer(tree, /*to_tree=*/false);
}

void TreeImage::save_topology(const TreeStorage& tree) {
  const Structure& structure = tree.structure();
  for (const NodeInfo& node : structure.nodes) {
    if (node.kind != NodeKind::bitmasked && node.kind != NodeKind::pointer) continue;
    const int bits = node.kind == NodeKind::pointer ? sizeof(BlockNumber) * CHAR_BIT : 1;
    stripes_.push_back(stripe_of(tree, node, node.plane, bits, extent_of(tree, node.pool)));
  }
  for (int index = 0; index < std::ssize(structure.pools); ++index) {
    if (tree.gpu() != nullptr) {
      gpu_ledgers_.push_back(tree.gpu()->pool(index).save_ledger());
      continue;
    }
    const std::span<const BlockNumber> free = tree.pool(index).free_blocks();
    HostLedger& ledger = host_ledgers_.emplace_back(HostLedger{extent_of(tree, index), {free.begin(), free.end()}});
    const int owner = structure.pools[index].owner;
    if (tree.node(owner).kind != NodeKind::hash) continue;
    std::ranges::copy_if(tree.table(owner).entries(), std::back_inserter(ledger.entries), &HashTable::Entry::block);
  }
}

void TreeImage::restore(TreeStorage& tree) const {
  std::optional<OnGpu> gpu_tree;
  if (tree.gpu() != nullptr) gpu_tree.emplace(tree, Use::write);
  for (std::size_t index = 0; index < fields_.size(); ++index) {
    Derivative* const derivative = tree.derivative(fields_[index]);
    if (derivative == nullptr) continue;
    if (states_[index] == Derivative::State::zero) derivative->clear();
    derivative->set_state(states_[index]);
  }
  for (int pool = 0; pool < std::ssize(gpu_ledgers_); ++pool)
    (*gpu_tree)->pool(pool).restore_ledger(gpu_ledgers_[pool]);
  if (!gpu_ledgers_.empty()) (*gpu_tree)->lists().make_stale();
  if (!host_ledgers_.empty()) restore_on_host(tree);
  transfer(tree, /*to_tree=*/true);
}

void TreeImage::restore_on_host(TreeStorage& tree) const {
  tree.topology_changed() = true;
  for (int pool = 0; pool < std::ssize(host_ledgers_); ++pool) {
    const HostLedger& ledger = host_ledgers_[pool];
    tree.pools_[pool].restore(ledger.extent, ledger.free);
    const auto table = tree.tables_.find(tree.structure().pools[pool].owner);
    if (table == tree.tables_.end()) continue;
    table->second.clear();
    for (const HashTable::Entry& entry : ledger.entries) {
      table->second.insert(entry.cell, entry.block, tree.structure().shared_blocks);
    }
  }
}

void TreeImage::transfer(const TreeStorage& tree, bool to_tree) const {
  ContextState& context = *tree.context();
  std::byte* kept = data_.data();
  for (const Stripe& stripe : stripes_) {
    const std::span<std::byte* const> chunks = chunks_of(tree, stripe.pool);
    for_each_run(tree, stripe.pool, stripe.chunks, stripe.bytes, [&](std::int64_t first, std::int64_t count) {
      std::pair source{chunks[first] + stripe.offset, tree.structure().pools[stripe.pool].chunk_bytes};
      std::pair target{kept + first * stripe.bytes, stripe.bytes};
      if (to_tree) std::swap(source, target);
      if (context.gpu() && data_.gpu() == nullptr) {
        for (; count > 0; --count, source.first += source.second, target.first += target.second) {
          to_tree ? context.gpu()->upload(target.first, source.first, stripe.bytes)
                  : context.gpu()->inspect(target.first, source.first, stripe.bytes);
        }
        return;
      }
      if (count == 1) return copy_bytes(context, target.first, source.first, stripe.bytes);
      copy_on_gpu(*context.gpu(),
                  {source.first, source.second, target.first, target.second, count, static_cast<int>(stripe.bytes)});
    });
    kept += stripe.bytes * stripe.chunks;
  }
}

std::int64_t TreeImage::bytes() const {
  std::int64_t bytes = data_.bytes();
  for (const GpuPool::Ledger& ledger : gpu_ledgers_) bytes += ledger.free.bytes() + ledger.entries.bytes();
  for (const HostLedger& ledger : host_ledgers_) {
    bytes += static_cast<std::int64_t>(std::span(ledger.free).size_bytes() + std::span(ledger.entries).size_bytes());
  }
  return bytes;
}

/// On the host the unused blocks are zeroed too, since restoring a topology can bring them back.
void TreeImage::write_zeros(TreeStorage& tree, int field) {
  ContextState& context = *tree.context();
  std::optional<OnGpu> gpu_tree;
  if (tree.gpu() != nullptr) gpu_tree.emplace(tree, Use::write);
  const int pool = tree.node(tree.structure().fields[field].node).pool;
  const PoolInfo& info = tree.structure().pools[pool];
  const std::span<std::byte* const> chunks = chunks_of(tree, pool);
  std::vector<Stripe> stripes;
  add_stripes(tree, field, gpu_tree ? extent_of(tree, pool) : std::ssize(chunks) << info.chunk_shift, stripes);
  for (const Stripe& stripe : stripes) {
    for_each_run(tree, pool, stripe.chunks, stripe.bytes, [&](std::int64_t first, std::int64_t count) {
      std::byte* const start = chunks[first] + stripe.offset;
      zero_bytes(context, start, stripe.bytes);
      if (count == 1) return;
      copy_on_gpu(*context.gpu(),
                  {start, 0, start + info.chunk_bytes, info.chunk_bytes, count - 1, static_cast<int>(stripe.bytes)});
    });
  }
}

}  // namespace lacuna::detail
