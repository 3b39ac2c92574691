#pragma once

// What keyed pools and keyed strands ask of their keys.

#include <concepts>
#include <cstddef>

namespace weir::detail {

template <class Hash, class Key>
inline constexpr bool hashes = requires(const Key& key, std::size_t hash) { hash = Hash()(key); };

/// The compiler quotes the line that fails, with its comment.
template <class Hash, class Key>
concept hash_of =
    hashes<Hash, Key>;  // A key needs a std::hash, or else a Hash as a template argument.

template <class Equal, class Key>
concept equality_of =
    std::default_initializable<Equal> && std::predicate<Equal, const Key&, const Key&>;

}  // namespace weir::detail
