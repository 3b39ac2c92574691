#include "file.hpp"

#include <cerrno>
#include <fstream>
#include <sstream>
#include <string>
#include <system_error>

#include "phrases.hpp"

namespace weir::detail::configuring {
namespace {

constexpr std::size_t largest_file = 1 << 20;
constexpr std::size_t most_dots = 100;

std::string read_text(const std::filesystem::path& file, faults& found) {
    std::ifstream in(file, std::ios::binary);
    std::string text(largest_file + 1, '\0');
    in.read(text.data(), static_cast<std::streamsize>(text.size()));
    if (!in && !in.eof()) {
        found.raise(0, "", "cannot be read: " + std::generic_category().message(errno));
    }
    text.resize(static_cast<std::size_t>(in.gcount()));
    if (text.size() > largest_file) found.raise(0, "", "is larger than the limit of 1 MB");
    return text;
}

/// toml++ recurses once for each part of a dotted key, and would overflow the stack. Lists can
/// nest such keys over 128 lines. A row of dots is no key, and counts as one.
void refuse_deep_keys(const std::string& text, faults& found) {
    std::size_t line = 1;
    std::size_t dots = 0;
    char previous = 0;
    for (const char c : text) {
        if (c == '\n') {
            ++line;
            dots = 0;
        } else if (c == '.' && previous != '.' && ++dots > most_dots) {
            found.raise(line, "", "has more than the limit of 100 dots in a line");
        }
        previous = c;
    }
}

std::string line_in(const std::string& text, std::size_t number) {
    std::istringstream lines(text);
    std::string line;
    for (; number != 0; --number) std::getline(lines, line);
    return line.substr(0, line.find_last_not_of("\r ") + 1);
}

}  // namespace

toml::table read_toml(const std::filesystem::path& file, faults& found) {
    const std::string text = read_text(file, found);
    refuse_deep_keys(text, found);
    try {
        return toml::parse(text);
    } catch (const toml::parse_error& error) {
        const std::size_t line = error.source().begin.line;
        const std::string cause(error.description());
        if (cause.find("utf-8") != std::string::npos) {
            found.raise(0, "", "is not UTF-8, as TOML must be: save it with that encoding");
        }
        found.raise(line, "", cause + ", in: " + printable(line_in(text, line)));
    }
}

}  // namespace weir::detail::configuring
