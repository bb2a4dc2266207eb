#pragma once

namespace odeon::detail {

/// A place in a circular list, which it leaves when destroyed.
class list_node {
 public:
  list_node() noexcept = default;
  list_node(const list_node&) = delete;
  list_node& operator=(const list_node&) = delete;
  ~list_node() { unlink(); }

  void unlink() noexcept {
    previous_->next_ = next_;
    next_->previous_ = previous_;
    previous_ = next_ = this;
  }

 private:
  friend class waiter_list;

  list_node* previous_ = this;
  list_node* next_ = this;
};

/// Something that waits in a list, and is then either run or abandoned.
class waiter : public list_node {
 public:
  virtual void run() = 0;
  /// Its executor has closed, so it will never run.
  virtual void abandon() noexcept = 0;

 protected:
  ~waiter() = default;
};

/// First in, first out. It owns nothing.
class waiter_list {
 public:
  [[nodiscard]] bool empty() const noexcept { return ends_.next_ == &ends_; }

  void push(waiter& last) noexcept {
    last.previous_ = ends_.previous_;
    last.next_ = &ends_;
    ends_.previous_->next_ = &last;
    ends_.previous_ = &last;
  }

  /// Only if not empty.
  waiter& pop() noexcept {
    list_node& first = *ends_.next_;
    first.unlink();
    return static_cast<waiter&>(first);
  }

 private:
  list_node ends_;
};

}  // namespace odeon::detail
