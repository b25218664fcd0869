// Making, saving and inspecting modules.
#include "api/module.hpp"

#include "api/boundary.hpp"
#include "base/whole_file.hpp"

using namespace truenear::core;
namespace modules = truenear::module;

tn_module::tn_module(Module made) : Module(std::move(made)) {
  for (const std::string& target : image().targets) targets_.push_back(target.c_str());
  for (const modules::Function& function : image().functions) {
    std::vector<const char*>& types = arguments_.emplace_back();
    for (const modules::ArgumentType type : function.arguments) {
      types.push_back(type == modules::ArgumentType::kBuffer ? "buffer" : "uint32");
    }
    function_pointers_.push_back(&functions_.emplace_back(
        tn_function_info{.name = function.name.c_str(),
                         .argument_count = types.size(),
                         .arguments = types.data(),
                         .threads = function.threads,
                         .tile_rows = function.tile_rows,
                         .tile_queries = function.tile_queries,
                         .least_architecture = function.least_architecture}));
  }
  for (const modules::Source& source : image().sources) {
    source_pointers_.push_back(
        &sources_.emplace_back(tn_source_info{source.name.c_str(), source.text.c_str()}));
  }
}

tn_module_info tn_module::info() const {
  const auto or_null = [](const std::string& text) {
    return text.empty() ? nullptr : text.c_str();
  };
  return {.struct_size = sizeof(tn_module_info),
          .kind = modules::kind_name(image().kind),
          .format = modules::format_name(image().format),
          .dim = image().dim,
          .kernel_interface = image().kernel_interface,
          .runnable = fallback_reason().empty() ? 1 : 0,
          .reason = or_null(fallback_reason()),
          .note = or_null(note()),
          .target_count = targets_.size(),
          .targets = targets_.data(),
          .function_count = function_pointers_.size(),
          .functions = function_pointers_.data(),
          .source_count = source_pointers_.size(),
          .sources = source_pointers_.data(),
          .code_size = image().code.size(),
          .code = image().code.data(),
          .byte_count = bytes().size(),
          .bytes = bytes().data()};
}

tn_status tn_module_compile(const char* target, const tn_compile_options* options,
                            tn_module** module) {
  return api_call([&] {
    tn_module*& output = required(module, "module");
    output = new tn_module(compile_module(&required(target, "target"), read_options(options)));
  });
}

tn_status tn_module_load(const char* path, tn_module** module) {
  return api_call([&] {
    tn_module*& output = required(module, "module");
    output = new tn_module(load_module(&required(path, "path")));
  });
}

tn_status tn_module_from_bytes(const void* bytes, size_t size, tn_module** module) {
  return api_call([&] {
    tn_module*& output = required(module, "module");
    const char* first = size != 0 ? &required(static_cast<const char*>(bytes), "bytes") : "";
    output = new tn_module(make_module(modules::parse({first, size}), ""));
  });
}

void tn_module_free(tn_module* module) { delete module; }

tn_status tn_module_save(const tn_module* module, const char* path) {
  return api_call([&] {
    truenear::core::write_whole_file(&required(path, "path"), required(module, "module").bytes());
  });
}

tn_status tn_module_describe(const tn_module* module, tn_module_info* info) {
  return api_call([&] { write_info(required(module, "module").info(), required(info, "info")); });
}

tn_status tn_module_function(const tn_module* module, const char* name,
                             const tn_function_info** function) {
  return api_call([&] {
    const tn_function_info*& output = required(function, "function");
    const size_t index = required(module, "module").find_function(&required(name, "name"));
    output = &module->function(index);
  });
}
