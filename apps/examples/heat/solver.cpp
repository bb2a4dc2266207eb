// Each box keeps two copies of its cells, for even and for odd steps. A worker's task computes one
// from the other, and puts its six faces into the same copy of the neighbours. No barrier is
// needed: a neighbour has finished reading that copy, or it could not have sent the face that this
// task used.

#include "solver.hpp"

#include <span>
#include <utility>
#include <vector>

namespace heat {
namespace {

/// Enough that a worker finds another box while one waits for its faces.
constexpr std::size_t boxes_for_each_worker = 8;

using cells = odeon::global_ptr<double>;

odeon::strided shape(const triple& count, const triple& local, const triple& remote) {
  return odeon::strided{{count[0], local[0], remote[0]},
                        {count[1], local[1], remote[1]},
                        {count[2], local[2], remote[2]}};
}

std::size_t count_snapshots(const problem& posed) {
  if (!posed.output) return 0;
  return posed.every == 0 ? 1 : posed.steps / posed.every;
}

/// The write copies the cells, and returns at once.
void write_box(const odeon::io::blob<double>& u, std::size_t snapshot, const box& part,
               std::span<const double> stored) {
  const auto [plane, row, cell] = part.strides();
  u.write({.start = {snapshot, part.origin[0], part.origin[1], part.origin[2]},
           .count = {1, part.size[0], part.size[1], part.size[2]},
           .memory = {part.stored_cells(), plane, row, cell}},
          stored.subspan(part.first_cell()));
}

/// One rank's boxes.
class solver {
 public:
  solver(odeon::runtime& rt, const problem& posed, std::size_t all_workers)
      : rt_{rt},
        posed_{posed},
        grid_{posed.size, boxes_for_each_worker * all_workers},
        first_{first_box(rt.rank())},
        end_{first_box(rt.rank() + 1)},
        events_(end_ - first_),
        snapshots_{count_snapshots(posed)},
        unfinished_{end_ - first_ + (snapshots_ != 0 ? 1 : 0)} {}

  odeon::task<std::uint64_t> run() {
    std::vector<cells> own;
    for (std::size_t number = first_; number < end_; ++number)
      own.push_back(rt_.allocate<double>(2 * grid_[number].stored_cells()));
    const std::vector<std::vector<cells>> by_rank = co_await rt_.world().allgather(own);
    for (const std::vector<cells>& each : by_rank)
      storage_.insert(storage_.end(), each.begin(), each.end());

    // Only now, so that a grid that does not fit leaves an old file alone.
    if (posed_.output)
      output_ = co_await create_output(rt_, *posed_.output, posed_.size, posed_.may_overwrite);
    // A neighbour's faces may come meanwhile, but only into the ghosts.
    if (posed_.input) co_await read_input(*posed_.input);

    if (unfinished_ != 0) {
      rt_.scheduler().post([this] { begin(); });
      co_await finished_.get_future();
    }
    if (output_) co_await output_->file.close();

    std::uint64_t sum = 0;
    for (std::size_t number = first_; number < end_; ++number)
      sum += grid_.checksum(grid_[number], rt_.local(copy(number, posed_.steps)).data());
    sum = co_await rt_.world().allreduce(sum, std::plus<>{});
    for (const cells& each : own) rt_.deallocate(each);
    co_return sum;
  }

 private:
  [[nodiscard]] std::size_t first_box(int rank) const {
    return share_start(grid_.boxes(), static_cast<std::size_t>(rt_.size()),
                       static_cast<std::size_t>(rank));
  }

  /// Where a box is kept once it has taken `step` steps.
  [[nodiscard]] cells copy(std::size_t number, std::size_t step) const {
    return storage_[number] + step % 2 * grid_[number].stored_cells();
  }

  /// A continuation that counts an event. A failure throws there, which ends the job.
  auto counted(std::size_t number, std::size_t step) {
    return odeon::on(rt_.scheduler(), [this, number, step](const odeon::result<>& outcome) {
      outcome.value();
      count(number, step);
    });
  }

  /// The number of the snapshot that is taken after that step.
  [[nodiscard]] std::optional<std::size_t> snapshot_at(std::size_t step) const {
    if (!posed_.output) return std::nullopt;
    if (posed_.every == 0) return step == posed_.steps ? std::optional{0UL} : std::nullopt;
    if (step == 0 || step % posed_.every != 0) return std::nullopt;
    return step / posed_.every - 1;
  }

  void begin() {
    for (std::size_t number = first_; number < end_; ++number) release(number, 0);
    if (first_ == end_) count_copy();
  }

  /// On the scheduler's persona. A box waits for the disk only if it is a whole snapshot ahead, so
  /// that one copy of the field is enough, and each flush commits one whole snapshot.
  void release(std::size_t number, std::size_t step) {
    const std::optional<std::size_t> snapshot = snapshot_at(step);
    if (snapshot > saved_) return held_.push_back({number, step});
    rt_.fork([this, number, step] { compute(number, step); },
             odeon::on(rt_.scheduler(), [=, this](const odeon::result<>& outcome) {
               outcome.value();
               if (snapshot) count_copy();
               count(number, step);
             }));
  }

  /// On any worker.
  void compute(std::size_t number, std::size_t step) {
    const std::span<double> now = rt_.local(copy(number, step));
    if (step != 0) {
      grid_[number].diffuse(rt_.local(copy(number, step - 1)).data(), now.data());
    } else if (!posed_.input) {
      grid_.fill(grid_[number], now.data());
    }
    for (std::size_t axis = 0; axis < 3 && step != posed_.steps; ++axis)
      for (const bool above : {false, true}) put_face(now, number, step, axis, above);
    if (const auto snapshot = snapshot_at(step))
      write_box(output_->u, *snapshot, grid_[number], now);
  }

  void put_face(std::span<const double> now, std::size_t number, std::size_t step, std::size_t axis,
                bool above) {
    const std::size_t other = grid_.neighbour(number, axis, above);
    const box from = grid_[number];
    const box to = grid_[other];
    triple face = from.size;
    face[axis] = 1;
    const std::size_t source =
        from.first_cell() + (above ? (from.size[axis] - 1) * from.strides()[axis] : 0);
    const std::size_t ghost = above ? to.first_cell() - to.strides()[axis]
                                    : to.first_cell() + to.size[axis] * to.strides()[axis];
    const auto arrived = [](solver* there, std::size_t its_box, std::size_t its_step) {
      there->count(its_box, its_step);
    };
    rt_.put(now.subspan(source), copy(other, step) + ghost,
            shape(face, from.strides(), to.strides()),
            odeon::at_target(odeon::place::scheduler, arrived, everywhere_, other, step),
            counted(number, step));
  }

  /// On the scheduler's persona, so it needs no lock. A box goes on once its task has ended, its
  /// six faces have gone, and six have come.
  void count(std::size_t number, std::size_t step) {
    if (step == posed_.steps) {
      finish_one();
    } else if (int& seen = events_[number - first_][step % 2]; ++seen == 1 + 6 + 6) {
      seen = 0;
      if (number == 0 && posed_.on_step) posed_.on_step(step);
      release(number, step + 1);
    }
  }

  /// On the scheduler's persona. The last box to copy itself sends the snapshot on its way.
  void count_copy() {
    if (++copies_ < end_ - first_) return;
    copies_ = 0;
    output_->file.flush(odeon::on(rt_.scheduler(), [this](const odeon::result<>& outcome) {
      outcome.value();
      ++saved_;
      for (const auto& [number, step] : std::exchange(held_, {})) release(number, step);
      if (saved_ == snapshots_) return finish_one();
      if (first_ == end_) count_copy();
    }));
  }

  void finish_one() {
    if (--unfinished_ == 0) rt_.master().post([this] { finished_.set_value(); });
  }

  odeon::task<> read_input(const stored_field& input) {
    for (std::size_t number = first_; number < end_; ++number) {
      const box part = grid_[number];
      input.u.read({.start = {part.origin}, .count = {part.size}, .memory = {part.strides()}},
                   rt_.local(copy(number, 0)).subspan(part.first_cell()));
    }
    co_await input.file.close();
  }

  odeon::runtime& rt_;
  const problem& posed_;
  const grid grid_;
  const std::size_t first_;
  const std::size_t end_;
  /// Of all boxes on all ranks. It does not change once tasks run.
  std::vector<cells> storage_;
  std::optional<stored_field> output_;

  /// The scheduler's persona owns these. A neighbour can be one step ahead, but not two.
  std::vector<std::array<int, 2>> events_;
  const std::size_t snapshots_;
  std::size_t saved_ = 0;
  /// Of boxes, for the snapshot that is being taken.
  std::size_t copies_ = 0;
  /// Each a box and its step.
  std::vector<std::array<std::size_t, 2>> held_;
  /// The boxes, and the snapshots as one.
  std::size_t unfinished_;

  odeon::promise<> finished_;
  odeon::dist<solver*> everywhere_{rt_.world(), this};
};

}  // namespace

odeon::task<std::uint64_t> solve(odeon::runtime& rt, const problem& posed) {
  const int workers = co_await rt.world().allreduce(std::max(rt.workers(), 1), std::plus<>{});
  solver part{rt, posed, static_cast<std::size_t>(workers)};
  co_return co_await part.run();
}

}  // namespace heat
