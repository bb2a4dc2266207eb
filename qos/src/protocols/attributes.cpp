#include "odeon/qos/attributes.hpp"

namespace odeon::qos {

noop::operator attributes() const {
  return {"noop",
          {{"priority", priority},
           {"deadline", std::chrono::nanoseconds{deadline}.count()},
           {"rate", rate},
           {"credit", credit},
           {"queue", queue}}};
}

ack::operator attributes() const {
  attributes all = noop{priority, deadline, rate, credit, queue};
  all.type = "ack";
  all.values.insert({{"window", window},
                     {"window_bytes", window_bytes},
                     {"retries", retries},
                     {"after_handler", after_handler ? 1 : 0}});
  return all;
}

}  // namespace odeon::qos
