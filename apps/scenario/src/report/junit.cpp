#include <algorithm>
#include <pugixml.hpp>

#include "report/files.hpp"
#include "report/text.hpp"

namespace odeon::scenario {

void write_junit(std::ostream& out, std::span<const script_report> all) {
  const auto count = [&](verdict end) {
    return std::ranges::count(all, end, [](const script_report& each) { return each.ended.end; });
  };
  pugi::xml_document document;
  pugi::xml_node suite = document.append_child("testsuites").append_child("testsuite");
  suite.append_attribute("name") = "scenarios";
  suite.append_attribute("tests") = all.size();
  suite.append_attribute("failures") = count(verdict::failed);
  suite.append_attribute("errors") = count(verdict::could_not_run);
  for (const auto& [options, ended, explanation, seconds] : all) {
    pugi::xml_node test = suite.append_child("testcase");
    test.append_attribute("classname") = "scenarios";
    test.append_attribute("name") = printable(options.path).c_str();
    test.append_attribute("time").set_value(seconds, 4);
    if (ended.end != verdict::passed) {
      pugi::xml_node failure =
          test.append_child(ended.end == verdict::failed ? "failure" : "error");
      failure.append_attribute("message") =
          printable(ended.message.substr(0, ended.message.find('\n'))).c_str();
      failure.text() = explanation.c_str();
    }
    test.append_child("system-out").text() = headline(options, ended).c_str();
  }
  document.save(out, "  ");
}

}  // namespace odeon::scenario
