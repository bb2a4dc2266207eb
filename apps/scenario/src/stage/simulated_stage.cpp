#include <deque>

#include "rank/rank_end.hpp"
#include "stage/stage.hpp"

namespace odeon::scenario {
namespace {

class simulated_job final : public job {
 public:
  simulated_job(job_plan plan, testing::cluster& beside)
      : plan_{std::move(plan)}, cluster_{plan_.options, beside} {
    cluster_.faults().watch(plan_.on_passage);
    cluster_.faults().allow_only(plan_.is_allowed);
  }
  simulated_job(const simulated_job&) = delete;
  simulated_job& operator=(const simulated_job&) = delete;
  ~simulated_job() override { ++life_; }

  void start() override {
    const std::size_t earlier = ends_.size();
    ++life_;
    for (int rank = 0; rank < plan_.options.ranks; ++rank) {
      rank_context context = plan_.context;
      context.tell = [this, rank, life = life_](value event) {
        if (life == life_ && cluster_.is_alive(rank)) plan_.on_event(rank, std::move(event));
      };
      ends_.emplace_back(std::move(context), plan_.app);
    }
    cluster_.start([this](runtime& rt) { return end_of(rt.rank()).live(rt); });
    // Only now have their tasks unwound.
    for (std::size_t left = earlier; left != 0; --left) ends_.pop_front();
    is_known_dead_.assign(static_cast<std::size_t>(plan_.options.ranks), false);
    has_ended_ = false;
  }

  void command(int rank, value given) override { end_of(rank).command(std::move(given)); }
  value ask(int rank, const value& question) override { return end_of(rank).answer(question); }
  void change_faults(const value& rule) override { apply_rule(cluster_.faults(), rule); }
  std::string describe_waits() override { return cluster_.describe_waits(); }

  void signal(int rank, testing::mishap::kind what) override {
    using enum testing::mishap::kind;
    what == kill    ? cluster_.kill(rank)
    : what == pause ? cluster_.pause(rank)
                    : cluster_.resume(rank);
  }

  void report_ends() {
    if (has_ended_) return;
    if (const std::optional<result<int>> ended = cluster_.outcome()) {
      has_ended_ = true;
      value event{{"event", "ended"}};
      event[*ended ? "status" : "failure"] = *ended ? value(**ended) : describe(ended->error());
      return plan_.on_event(-1, std::move(event));
    }
    for (std::size_t rank = 0; rank < is_known_dead_.size(); ++rank) {
      if (is_known_dead_[rank] || cluster_.is_alive(static_cast<int>(rank))) continue;
      is_known_dead_[rank] = true;
      plan_.on_event(static_cast<int>(rank), {{"event", "dead"}});
    }
  }

 private:
  rank_end& end_of(int rank) { return ends_[static_cast<std::size_t>(rank)]; }

  job_plan plan_;
  std::deque<rank_end> ends_;
  int life_ = 0;
  std::vector<bool> is_known_dead_;
  bool has_ended_ = true;
  testing::cluster cluster_;
};

class simulated_stage final : public stage {
 public:
  explicit simulated_stage(std::uint64_t seed) : clock_{{.seed = seed}} {}

  job& add_job(job_plan plan) override { return jobs_.emplace_back(std::move(plan), clock_); }
  [[nodiscard]] time_point now() const override { return clock_.now(); }
  [[nodiscard]] std::optional<std::uint64_t> digest() const override { return clock_.digest(); }

  void run_until(const std::function<bool()>& is_done, time_point limit) override {
    // Each call takes at least one step.
    clock_.run_until(
        [&, start = now()] {
          std::ranges::for_each(jobs_, &simulated_job::report_ends);
          return now() != start && is_done();
        },
        limit - now());
  }

 private:
  /// It never has a job of its own.
  testing::cluster clock_;
  std::deque<simulated_job> jobs_;
};

}  // namespace

std::unique_ptr<stage> make_simulated_stage(std::uint64_t seed) {
  return std::make_unique<simulated_stage>(seed);
}

}  // namespace odeon::scenario
