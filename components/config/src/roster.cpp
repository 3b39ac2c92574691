#include "roster.hpp"

#include <cstdint>
#include <utility>

#include "phrases.hpp"

namespace weir::detail::configuring {

roster::roster(const std::filesystem::path& file, task_table tasks)
    : label_(file.string()),
      file_(std::filesystem::current_path() / file),  // the program may move before it reloads
      tasks_(std::move(tasks)),
      document_(read()) {}

document roster::read() const {
    std::vector<std::string_view> tasks;
    for (const auto& [name, maker] : tasks_) tasks.emplace_back(name);

    faults found(label_);
    document fresh(file_, tasks, found);
    for (const auto& [id, subject] : fresh.sections()) try_out(subject, {}, {}, found);
    found.raise_any();
    return fresh;
}

const section& roster::section_for(part kind, std::string_view name) const {
    if (const section* const subject = document_.find(kind, name)) return *subject;
    faults(label_).raise(
        0, heading_of(kind),
        "the program asks for the " + unknown("section", name, document_.names_of(kind)));
}

roster::entry roster::enlist(const section& subject, const fields& options,
                             const std::function<void()>& make) {
    std::list<running> added{{subject.kind, subject.name, values_in(options), {}}};
    assign(options, subject.settings);
    faults found(label_);
    attempt(subject, found, make);
    found.raise_any();
    running_.splice(running_.end(), added);
    return std::prev(running_.end());
}

std::shared_ptr<void> roster::enlist_resizable(const section& subject, const fields& options,
                                               const std::function<resizer()>& make) {
    struct listing {
        ~listing() {
            if (!owner) return;
            const std::lock_guard not_resizing(lever->mutex);
            lever->resize = nullptr;
            const std::lock_guard lock(owner->mutex_);
            owner->running_.erase(place);
        }

        std::shared_ptr<control> lever = std::make_shared<control>();
        std::shared_ptr<roster> owner;
        entry place;
    };

    auto listed = std::make_shared<listing>();  // first, since nothing may fail after `enlist`
    listed->place = enlist(subject, options, [&] { listed->lever->resize = make(); });
    listed->place->lever = listed->lever;
    listed->owner = shared_from_this();
    return listed;
}

thread_pool& roster::pool(std::string_view name, thread_pool_options* options) {
    const std::lock_guard lock(mutex_);
    if (options == nullptr) return find_or_make_pool(name, {});
    if (pools_.contains(name)) throw_invalid(name, "the pool", "has been made already");
    return find_or_make_pool(name, std::move(*options));
}

thread_pool& roster::find_or_make_pool(std::string_view name, thread_pool_options options) {
    if (const auto found = pools_.find(name); found != pools_.end()) return *found->second;

    const section& subject = section_for(part::thread_pool, name);
    options.name = name;
    const auto place = pools_.emplace(name, nullptr).first;
    try {
        enlist(subject, fields_of(options),
               [&] { place->second = std::make_unique<thread_pool>(options); });
    } catch (...) {
        pools_.erase(place);
        throw;
    }
    return *place->second;
}

std::shared_ptr<void> roster::enlist_object_pool(std::string_view name, const fields& options,
                                                 const std::function<resizer()>& make) {
    const std::lock_guard lock(mutex_);
    return enlist_resizable(section_for(part::object_pool, name), options, make);
}

std::shared_ptr<void> roster::enlist_dispatcher(
    std::string_view name, const fields& options,
    const std::function<resizer(thread_pool&, const std::any&)>& make) {
    const std::lock_guard lock(mutex_);
    const section& subject = section_for(part::dispatcher, name);
    thread_pool& threads = find_or_make_pool(subject.text_of("pool"), {});
    return enlist_resizable(subject, options, [&] {
        const std::string& task = subject.text_of("task");
        if (resizer resize = make(threads, tasks_.at(task))) return resize;
        faults(label_).raise(subject.line_of("task"), subject.path_of("task"),
                             in_quotes(task) +
                                 " has other types of item or result than the program "
                                 "gives this dispatcher");
    });
}

void roster::compare(const running& object, const section& next,
                     std::vector<config::change>& changes, faults& found) const {
    const values before = section_for(object.kind, object.name).over(object.defaults);
    const values after = next.over(object.defaults);
    for (const field& option : schema_of(object.kind)) {
        const std::string key(option.key);
        config::change changed{next.path_of(key), spell(before.at(key)), spell(after.at(key))};
        if (changed.from == changed.to) continue;
        if (option.is_live) {
            changes.push_back(std::move(changed));
        } else {
            found.add(
                next.line_of(key), changed.key,
                "cannot change from " + changed.from + " to " + changed.to + " without a restart");
        }
    }
}

std::vector<roster::step> roster::plan(const document& next,
                                       std::vector<config::change>& changes) const {
    faults found(label_);
    std::vector<step> steps;
    std::map<std::string, thread_pool_limits> pools;
    for (const running& object : running_) {
        const section* const subject = next.find(object.kind, object.name);
        if (subject == nullptr) {
            found.add(0, section_for(object.kind, object.name).path_of(),
                      "is running, and cannot be removed without a restart");
            continue;
        }
        compare(object, *subject, changes, found);
        thread_pool_limits pool;
        if (object.kind == part::dispatcher) pool = pools[subject->text_of("pool")];
        steps.push_back({object, try_out(*subject, object.defaults, pool, found)});
        if (object.kind == part::thread_pool) pools[object.name] = steps.back().next.threads;
    }
    found.raise_any();
    return steps;
}

std::vector<config::change> roster::reload() {
    const std::lock_guard turn(turn_);
    document fresh = read();

    std::unique_lock lock(mutex_);
    std::vector<config::change> changes;
    const std::vector<step> steps = plan(fresh, changes);
    for (const auto& [object, next] : steps) {
        if (!object.lever) pools_.at(object.name)->resize(next.threads);
    }
    document_ = std::move(fresh);
    lock.unlock();

    for (const auto& [object, next] : steps) {
        if (!object.lever) continue;
        const std::lock_guard stays_alive(object.lever->mutex);
        if (object.lever->resize) object.lever->resize(next.size);
    }
    return changes;
}

void roster::end_pools() noexcept {
    // A task of one pool may post to another, or make one. So none goes until a whole round has
    // found them all idle, with nothing accepted since the round before.
    for (std::uint64_t before = 1, accepted = 0; std::exchange(before, accepted) != accepted;) {
        std::vector<thread_pool*> pools;
        {
            const std::lock_guard lock(mutex_);
            for (const auto& [name, pool] : pools_) pools.push_back(pool.get());
        }
        accepted = 0;
        for (thread_pool* const pool : pools) {
            try {
                pool->resume();
                pool->wait_idle();
                accepted += pool->stats().accepted;
            } catch (const error&) {
                // On its own thread, or after a fork(), a pool's destructor does not wait either.
            }
        }
    }

    std::unique_lock lock(mutex_);
    running_.remove_if([](const running& object) { return object.kind == part::thread_pool; });
    const auto ended = std::exchange(pools_, {});
    lock.unlock();
}

}  // namespace weir::detail::configuring
