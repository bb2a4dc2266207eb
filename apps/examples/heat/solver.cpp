// Each box keeps two copies of its cells, for even and for odd steps. A worker's task computes one
// from the other, and puts its six faces into the same copy of the neighbours. No barrier is
// needed: a neighbour has finished reading that copy, or it could not have sent the face that this
// task used.

#include "solver.hpp"

#include <span>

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
        unfinished_{end_ - first_} {}

  odeon::task<solution> run() {
    std::vector<cells> own;
    for (std::size_t number = first_; number < end_; ++number)
      own.push_back(rt_.allocate<double>(2 * grid_[number].stored_cells()));
    const std::vector<std::vector<cells>> by_rank = co_await rt_.world().allgather(own);
    for (const std::vector<cells>& each : by_rank)
      storage_.insert(storage_.end(), each.begin(), each.end());

    for (std::size_t number = first_; number < end_; ++number) release(number, 0);
    if (first_ != end_) co_await finished_.get_future();

    solution found;
    for (std::size_t number = first_; number < end_; ++number)
      found.checksum += grid_.checksum(grid_[number], rt_.local(copy(number, posed_.steps)).data());
    found.checksum = co_await rt_.world().allreduce(found.checksum, std::plus<>{});
    if (posed_.wants_field) {
      if (rt_.rank() == 0) found.field = co_await fetch_field();
      co_await rt_.world().barrier();
    }
    for (const cells& each : own) rt_.deallocate(each);
    co_return found;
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

  void release(std::size_t number, std::size_t step) {
    rt_.submit([this, number, step] { compute(number, step); }, counted(number, step));
  }

  /// On any worker.
  void compute(std::size_t number, std::size_t step) {
    const std::span<double> now = rt_.local(copy(number, step));
    if (step == 0) {
      grid_.fill(grid_[number], now.data());
    } else {
      grid_[number].diffuse(rt_.local(copy(number, step - 1)).data(), now.data());
    }
    if (step == posed_.steps) return;
    for (std::size_t axis = 0; axis < 3; ++axis)
      for (const bool above : {false, true}) put_face(now, number, step, axis, above);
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
      if (--unfinished_ == 0) rt_.master().post([this] { finished_.set_value(); });
    } else if (int& seen = events_[number - first_][step % 2]; ++seen == 1 + 6 + 6) {
      seen = 0;
      if (number == 0 && posed_.on_step) posed_.on_step(step);
      release(number, step + 1);
    }
  }

  odeon::task<std::vector<double>> fetch_field() {
    const auto [nz, ny, nx] = posed_.size;
    std::vector<double> field(nz * ny * nx);
    for (std::size_t number = 0; number < grid_.boxes(); ++number) {
      const box part = grid_[number];
      const odeon::strided inside = shape(part.size, {ny * nx, nx, 1}, part.strides());
      co_await rt_.get(copy(number, posed_.steps) + part.first_cell(),
                       std::span{field}.subspan(grid_.index_of(part.origin)), inside);
    }
    co_return field;
  }

  odeon::runtime& rt_;
  const problem& posed_;
  const grid grid_;
  const std::size_t first_;
  const std::size_t end_;
  /// Of all boxes on all ranks. It does not change once tasks run.
  std::vector<cells> storage_;

  /// The scheduler's persona owns these two. A neighbour can be one step ahead, but not two.
  std::vector<std::array<int, 2>> events_;
  std::size_t unfinished_;

  odeon::promise<> finished_;
  odeon::dist<solver*> everywhere_{rt_.world(), this};
};

}  // namespace

odeon::task<solution> solve(odeon::runtime& rt, const problem& posed) {
  const int workers = co_await rt.world().allreduce(std::max(rt.workers(), 1), std::plus<>{});
  solver part{rt, posed, static_cast<std::size_t>(workers)};
  co_return co_await part.run();
}

}  // namespace heat
