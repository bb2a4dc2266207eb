// HDF5 files, whose datasets hold doubles.

#include <odeon/io.hpp>

#include "rank/agent.hpp"

namespace odeon::scenario {

struct open_files {
  static open_files& of(agent& self) {
    if (!self.storage) self.storage = std::make_shared<open_files>();
    return *self.storage;
  }

  std::map<std::int64_t, io::file> files;
  std::map<std::int64_t, io::blob<double>> blobs;
};

namespace {

io::extents extents_in(const value& command, const char* name) {
  return {command.value(name, value::array()).get<std::vector<std::uint64_t>>()};
}

task<value> open_file(agent& self, const value& command) {
  const io::file_options options{.overwrite = command.value("overwrite", false),
                                 .append = command.value("append", false),
                                 .aggregators = command.value("aggregators", 0),
                                 .window = command.value("window", std::size_t{0})};
  const std::string path = command.at("path");
  future<io::file> opening = command.at("is_new") ? io::file::create(self.rt.world(), path, options)
                                                  : io::file::open(self.rt.world(), path, options);
  const io::file opened = co_await std::move(opening);
  open_files::of(self).files.emplace(command.at("file"), opened);
  co_return nothing();
}

task<value> open_blob(agent& self, const value& command) {
  const io::file& file = open_files::of(self).files.at(command.at("file"));
  const std::string name = command.at("name");
  const io::blob_options<double> options{command.value("extendible", false),
                                         extents_in(command, "chunk"), command.value("gzip", 0),
                                         command.value("fill", 0.0)};
  future<io::blob<double>> opening =
      command.contains("shape")
          ? file.create_blob<double>(name, extents_in(command, "shape"), options)
          : file.open_blob<double>(name);
  const io::blob<double> opened = co_await std::move(opening);
  open_files::of(self).blobs.emplace(command.at("blob"), opened);
  co_return nothing();
}

/// Its outcome is that of the next `synchronize`.
task<value> write_blob(agent& self, const value& command) {
  open_files::of(self)
      .blobs.at(command.at("blob"))
      .write({extents_in(command, "start"), extents_in(command, "count"),
              extents_in(command, "stride")},
             command.at("numbers").get<std::vector<double>>());
  co_return nothing();
}

task<value> read_blob(agent& self, const value& command) {
  const io::blob<double> from = open_files::of(self).blobs.at(command.at("blob"));
  const io::slab where{extents_in(command, "start"), extents_in(command, "count")};
  std::vector<double> numbers(command.at("elements").get<std::size_t>());
  co_await from.read_now(where, numbers);
  co_return only(numbers);
}

task<value> blob_shape(agent& self, const value& command) {
  const io::extents shape = open_files::of(self).blobs.at(command.at("blob")).shape();
  co_return only(std::vector(shape.begin(), shape.end()));
}

task<value> settle_file(agent& self, const value& command) {
  const io::file& file = open_files::of(self).files.at(command.at("file"));
  const value& verb = command.at("verb");
  const future<> settled = verb == "synchronize" ? file.synchronize()
                           : verb == "flush"     ? file.flush()
                                                 : file.close();
  co_await settled;
  co_return nothing();
}

}  // namespace

agent::verb_table file_verbs() {
  return {{"open_file", open_file}, {"open_blob", open_blob},   {"write", write_blob},
          {"read", read_blob},      {"shape", blob_shape},      {"synchronize", settle_file},
          {"flush", settle_file},   {"close_file", settle_file}};
}

}  // namespace odeon::scenario
