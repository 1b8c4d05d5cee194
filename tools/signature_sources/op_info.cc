// Gives, as Python literals, two tables that Paddle 3 keeps only in C++.
#include <sstream>

#include "paddle/fluid/ir_adaptor/translator/op_compat_info.h"
#include "paddle/fluid/pir/dialect/operator/interface/op_yaml_info.h"

static std::string text;

static std::string q(const std::string& word) { return "'" + word + "',"; }

// The operands, attributes and results of a PIR op, from its class's GetOpInfo.
extern "C" const char* op_info(OpInfoTuple (*get)()) {
  auto [operands, attrs, results, run, _] = get();
  std::ostringstream out;
  out << "[[";
  for (auto& x : operands) out << "[" << q(x.name) << q(x.type_name) << x.optional << "],";
  out << "],[";
  for (auto& x : attrs) out << "[" << q(x.name) << q(x.type_name) << "],";
  out << "],[";
  for (auto& x : results) out << "[" << q(x.name) << q(x.type_name) << x.optional << "],";
  out << "],{";
  for (auto& [result, operand] : run.inplace) out << "'" << result << "':" << q(operand);
  out << "}," << q(run.kernel_func) << "]";
  return (text = out.str()).c_str();
}

// The kernel of each op of a ProgramDesc, and that op's name for each of the kernel's arguments.
extern "C" const char* older_names() {
  auto& names = paddle::translator::OpNameNormalizer::instance();
  std::ostringstream out;
  out << "[{";
  for (auto& [type, kernel] : names.GetOpNameMappings()) out << "'" << type << "':" << q(kernel);
  out << "},{";
  for (auto& [type, arguments] : names.GetOpArgNameMappings()) {
    out << "'" << type << "':{";
    for (auto& [name, older] : arguments) out << "'" << name << "':" << q(older);
    out << "},";
  }
  out << "}]";
  return (text = out.str()).c_str();
}
