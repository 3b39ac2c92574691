#pragma once

#include <weir/detail/chain.hpp>

namespace weir::detail::pooling {

/// A chain that remembers how far a search has come. A round of chores lets go of the lock for
/// each, and would take quadratic time if it began again at the front.
template <class Node, links<Node> Node::* Links>
class bookmarked_chain : private chain<Node, Links> {
    using base = chain<Node, Links>;

public:
    using base::back, base::begin, base::empty, base::end, base::front, base::size;
    using base::push_back, base::push_front;

    void erase(Node& node) noexcept {
        if (&node == bookmark_) bookmark_ = (node.*Links).next;
        base::erase(node);
    }

    void rewind() noexcept { bookmark_ = front(); }

    /// Moves the bookmark on to a node that is wanted, unless it is at one. Null at the end.
    template <class Predicate>
    Node* find_next(Predicate is_wanted) noexcept {
        while (bookmark_ != nullptr && !is_wanted(*bookmark_)) bookmark_ = (bookmark_->*Links).next;
        return bookmark_;
    }

private:
    Node* bookmark_ = nullptr;
};

}  // namespace weir::detail::pooling
