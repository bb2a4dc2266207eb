#include <fmt/format.h>

#include <map>
#include <pugixml.hpp>

#include "report/files.hpp"
#include "report/text.hpp"

namespace odeon::scenario {
namespace {

constexpr int margin = 130;
constexpr int lane_width = 240;
constexpr int row_height = 24;

constexpr const char* style = R"(
body { font: 14px system-ui, sans-serif; margin: 1.5em; color: #1b1f24; background: white }
h1 { font-size: 1.2em }
pre { background: #fdf0ef; padding: 1em; overflow-x: auto }
svg { display: block }
svg.lanes { position: sticky; top: 0; background: white; font-weight: 600; text-anchor: middle }
svg.rows { font-size: 12px }
.life { stroke: #d0d5db }
.time { fill: #59636e; text-anchor: end }
.message { color: #1565c0 } .ack { color: #68737f } .resend { color: #b45309 }
.lost, .fault { color: #c62828 } .step { color: #1b1f24 } .fault { font-weight: 600 }
g text { fill: currentColor; stroke: white; stroke-width: 3; paint-order: stroke }
g line { stroke: currentColor; stroke-width: 1.5 } g path, g circle { fill: currentColor }
g.resend line { stroke-dasharray: 6 3 } g.ack line { stroke-dasharray: 2 3 }
span { margin-right: 1.5em })";

template <class... Rest>
pugi::xml_node with(pugi::xml_node node, const char* name, const auto& content,
                    const Rest&... rest) {
  node.append_attribute(name) = fmt::to_string(content).c_str();
  if constexpr (sizeof...(Rest) != 0) with(node, rest...);
  return node;
}

pugi::xml_node add_text(pugi::xml_node parent, const char* element, const std::string& text) {
  pugi::xml_node made = parent.append_child(element);
  made.text() = printable(text).c_str();
  return made;
}

/// Where the line of each rank that has events is, by job and rank.
using lanes = std::map<std::pair<int, int>, int>;

lanes lanes_of(const outcome& ended) {
  lanes all;
  for (const event& each : ended.events)
    for (const int rank : {each.rank, each.to})
      if (rank >= 0) all[{each.job, rank}] = 0;
  for (int x = margin + 40; auto& [who, place] : all) place = std::exchange(x, x + lane_width);
  return all;
}

void draw(pugi::xml_node rows, const event& it, const lanes& at, int y) {
  with(add_text(rows, "text", show_time(it.time)), "class", "time", "x", margin - 20, "y", y + 4);
  pugi::xml_node group =
      with(rows.append_child("g"), "class", it.kind + (it.is_lost ? " lost" : ""));
  const int from = it.rank >= 0 ? at.at({it.job, it.rank}) : margin - 8;
  if (it.to < 0) {
    if (it.rank >= 0) with(group.append_child("circle"), "cx", from, "cy", y, "r", 3);
    with(add_text(group, "text", it.text), "x", from + 8, "y", y + 4);
    return;
  }
  const int target = at.at({it.job, it.to});
  const int way = target > from ? 1 : -1;
  const int end = it.is_lost ? target - way * lane_width / 4 : target;
  with(group.append_child("line"), "x1", from, "y1", y + 5, "x2", end, "y2", y + 5);
  if (it.is_lost) {
    for (const int slope : {-5, 5})
      with(group.append_child("line"), "x1", end - 5, "y1", y + 5 - slope, "x2", end + 5, "y2",
           y + 5 + slope, "style", "stroke-dasharray: none");
  } else {
    with(group.append_child("path"), "d", fmt::format("M{} {}l{} -4v8z", end, y + 5, -8 * way));
  }
  with(add_text(group, "text", it.text), "x", from + 8 * way, "y", y, "text-anchor",
       way > 0 ? "start" : "end");
}

void draw_all(pugi::xml_node body, const outcome& ended) {
  const lanes at = lanes_of(ended);
  const auto width = margin + (std::ssize(at) + 2) * lane_width;
  const auto height = (std::ssize(ended.events) + 1) * row_height;
  pugi::xml_node names =
      with(body.append_child("svg"), "class", "lanes", "width", width, "height", 28);
  pugi::xml_node rows =
      with(body.append_child("svg"), "class", "rows", "width", width, "height", height);
  for (const auto& [who, x] : at) {
    const std::string job = ended.sizes.size() > 1 ? fmt::format("job {}, ", who.first) : "";
    with(add_text(names, "text", fmt::format("{}rank {}", job, who.second)), "x", x, "y", 19);
    with(rows.append_child("line"), "class", "life", "x1", x, "y1", 0, "x2", x, "y2", height);
  }
  for (int y = 0; const event& each : ended.events) draw(rows, each, at, y += row_height);
}

}  // namespace

void write_chart(std::ostream& out, const script_report& report) {
  const outcome& ended = report.ended;
  pugi::xml_document page;
  page.append_child(pugi::node_doctype).set_value("html");
  pugi::xml_node root = with(page.append_child("html"), "lang", "en");
  pugi::xml_node head = root.append_child("head");
  with(head.append_child("meta"), "charset", "utf-8");
  add_text(head, "title", report.options.path);
  add_text(head, "style", style);

  pugi::xml_node body = root.append_child("body");
  add_text(body, "h1", headline(report.options, ended));
  if (ended.end != verdict::passed) add_text(body, "pre", ended.where + "\n" + ended.message);
  pugi::xml_node legend = body.append_child("p");
  for (const auto& [kind, sample] : {std::pair{"message", "\u2500\u2500 message"},
                                     {"resend", "- - resend"},
                                     {"ack", "\u00b7\u00b7\u00b7 ACK"},
                                     {"lost", "\u2500\u00d7 lost"}})
    with(add_text(legend, "span", sample), "class", kind);
  add_text(legend, "span",
           fmt::format("The last {} of {} events, each at the time when it began.",
                       ended.events.size(), ended.all_events));
  draw_all(body, ended);
  page.save(out, "", pugi::format_indent | pugi::format_no_declaration);
}

}  // namespace odeon::scenario
