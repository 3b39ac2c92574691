#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace weir::detail::configuring {

/// Gathers what is wrong with a file, so that one round of editing can mend it all.
class faults {
public:
    explicit faults(std::string file) : file_(std::move(file)) {}

    /// Line zero is the whole file. The key may be empty.
    void add(std::size_t line, std::string_view key, std::string_view cause);

    /// These throw `config::error`.
    void raise_any() const;
    [[noreturn]] void raise(std::size_t line, std::string_view key, std::string_view cause);

private:
    [[noreturn]] void raise() const;

    std::string file_;
    std::vector<std::pair<std::size_t, std::string>> found_;
};

}  // namespace weir::detail::configuring
