#include "document.hpp"

#include <algorithm>
#include <stdexcept>

#include "file.hpp"
#include "phrases.hpp"

namespace weir::detail::configuring {
namespace {

constexpr std::array<std::string_view, 3> headings{"thread_pools", "object_pools", "dispatchers"};
constexpr std::size_t most_sections = 1'000;  // of each part, since each is tried out

std::size_t line_at(const auto& key_or_node) {
    return key_or_node.source().begin.line;
}

/// Reads the keys of a section, and those of the tables in it as `table.key`.
class section_reader {
public:
    section_reader(section& out, faults& found)
        : out_(out), found_(found), schema_(schema_of(out.kind)) {
        if (out.kind != part::thread_pool) return;
        schema_.push_back({"shedding.target", &shedding_.target});
        schema_.push_back({"shedding.interval", &shedding_.interval});
    }

    void read(const toml::table& table) {
        read(table, "");
        if (table["shedding"].is_table()) {
            assign({schema_.end() - 2, schema_.end()}, out_.settings);
            out_.settings["shedding"] = std::optional(shedding_);
        }
    }

private:
    void read(const toml::table& table, const std::string& prefix) {
        for (const auto& [name, node] : table) {
            const std::string key = prefix + std::string(name.str());
            out_.lines[key] = line_at(name);
            try {
                read_key(key, node);
            } catch (const std::invalid_argument& cause) {
                found_.add(line_at(name), out_.path_of(key), cause.what());
            }
        }
    }

    void read_key(const std::string& key, const toml::node& node) {
        const bool has_keys = std::ranges::any_of(
            schema_, [&](const field& known) { return known.key.starts_with(key + "."); });
        if (has_keys && node.is_table()) return read(*node.as_table(), key + ".");

        const auto wanted = std::ranges::find(schema_, key, &field::key);
        if (wanted != schema_.end()) {
            out_.settings[key] = decode(node, *wanted);
        } else if (has_keys) {
            throw std::invalid_argument(wrong_type("a table", node));
        } else {
            std::vector<std::string_view> keys;
            for (const field& known : schema_) keys.push_back(known.key);
            found_.add(out_.line_of(key), out_.path_of(), unknown("key", key, keys));
        }
    }

    section& out_;
    faults& found_;
    fields schema_;
    codel shedding_;
};

}  // namespace

std::string_view heading_of(part kind) {
    return headings.at(static_cast<std::size_t>(kind));
}

const fields& schema_of(part kind) {
    static thread_pool_options threads;
    static object_pool_options<int> objects;
    static dispatcher_options<int> jobs;
    static std::string name;
    static const std::array<fields, 3> schemas = [] {
        fields of_dispatcher = fields_of(jobs);
        of_dispatcher.insert(of_dispatcher.end(), {{"pool", &name}, {"task", &name}});
        return std::array{fields_of(threads), fields_of(objects), of_dispatcher};
    }();
    return schemas.at(static_cast<std::size_t>(kind));
}

std::size_t section::line_of(std::string_view key) const {
    const auto found = lines.find(key);
    return found != lines.end() ? found->second : line;
}

std::string section::path_of(std::string_view key) const {
    const std::string path = std::string(heading_of(kind)) + "." + name;
    return key.empty() ? path : path + "." + std::string(key);
}

const std::string& section::text_of(const std::string& key) const {
    return std::get<std::string>(settings.at(key));
}

values section::over(values defaults) const {
    for (const auto& [key, setting] : settings) defaults.insert_or_assign(key, setting);
    return defaults;
}

document::document(const std::filesystem::path& file, const std::vector<std::string_view>& tasks,
                   faults& found) {
    const toml::table root = read_toml(file, found);
    for (const auto& [heading, node] : root) {
        const auto* const known = std::ranges::find(headings, heading.str());
        if (known != headings.end()) {
            read_part(static_cast<part>(known - headings.begin()), node, found);
        } else if (node.is_table() || node.is_array_of_tables()) {
            found.add(line_at(heading), "",
                      unknown("table", heading.str(), {headings.begin(), headings.end()}));
        } else {
            found.add(line_at(heading), heading.str(),
                      "belongs under a heading such as [thread_pools.NAME]");
        }
    }
    found.raise_any();  // or a section that could not be read would also be called missing
    check_references(tasks, found);
    found.raise_any();
}

void document::read_part(part kind, const toml::node& node, faults& found) {
    const std::string heading(heading_of(kind));
    const std::string example = "a table such as [" + heading + ".NAME]";
    if (!node.is_table()) return found.add(line_at(node), heading, wrong_type(example, node));
    if (node.as_table()->size() > most_sections) {
        return found.add(0, heading, "has more than the limit of 1,000 sections");
    }

    for (const auto& [name, body] : *node.as_table()) {
        section next{kind, std::string(name.str()), line_at(name), {}, {}};
        if (body.is_table()) {
            section_reader(next, found).read(*body.as_table());
            sections_.emplace(std::pair(kind, name.str()), std::move(next));
        } else {
            found.add(next.line, next.path_of(), wrong_type(example, body));
        }
    }
}

void document::check_references(const std::vector<std::string_view>& tasks, faults& found) {
    const std::vector<std::string_view> pools = names_of(part::thread_pool);
    for (auto& [id, jobs] : sections_) {
        if (jobs.kind != part::dispatcher) continue;
        if (pools.size() == 1) jobs.settings.emplace("pool", std::string(pools.front()));

        const auto check = [&, &jobs = jobs](const std::string& key, std::string_view what,
                                             const std::vector<std::string_view>& known) {
            if (!jobs.settings.contains(key)) {
                found.add(jobs.line, jobs.path_of(key), "is missing: name a " + std::string(what));
            } else if (!std::ranges::binary_search(known, std::string_view(jobs.text_of(key)))) {
                found.add(jobs.line_of(key), jobs.path_of(key),
                          unknown(what, jobs.text_of(key), known));
            }
        };
        check("pool", "thread pool", pools);
        check("task", "task", tasks);
    }
}

const section* document::find(part kind, std::string_view name) const {
    const auto found = sections_.find({kind, std::string(name)});
    return found != sections_.end() ? &found->second : nullptr;
}

std::vector<std::string_view> document::names_of(part kind) const {
    std::vector<std::string_view> names;
    for (const auto& [id, candidate] : sections_) {
        if (candidate.kind == kind) names.emplace_back(candidate.name);
    }
    return names;
}

}  // namespace weir::detail::configuring
