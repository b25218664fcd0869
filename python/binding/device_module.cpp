#include "device_module.h"

#include <span>

#include "call.h"
#include "errors.h"
#include "text.h"

namespace nb = nanobind;

namespace truenear::python {
namespace {

template <class Make>
DeviceModule make(const Make& make_native) {
  DeviceModule made;
  Call().run([&] {
    tn_module* native = nullptr;
    const tn_status status = make_native(&native);
    made.handle.reset(native);
    return status;
  });
  return made;
}

DeviceModule compile(const char* target, size_t dim, const char* compiler) {
  const tn_compile_options options{sizeof(options), dim, compiler};
  return make([&](tn_module** made) { return tn_module_compile(target, &options, made); });
}

DeviceModule load(const nb::bytes& path) {
  return make([name = path.c_str()](tn_module** made) { return tn_module_load(name, made); });
}

DeviceModule from_bytes(const nb::bytes& bytes) {
  return make([data = bytes.data(), size = bytes.size()](tn_module** made) {
    return tn_module_from_bytes(data, size, made);
  });
}

void save(const DeviceModule& self, const nb::bytes& path) {
  Call().run([&self, name = path.c_str()] { return tn_module_save(self.handle.get(), name); });
}

tn_module_info describe(const DeviceModule& self) {
  tn_module_info info{.struct_size = sizeof(tn_module_info)};
  check(tn_module_describe(self.handle.get(), &info));
  return info;
}

nb::list texts(const char* const* first, size_t count) {
  nb::list list;
  for (const char* text : std::span(first, count)) {
    list.append(optional_text(text));
  }
  return list;
}

nb::tuple as_tuple(const tn_function_info& function) {
  return nb::make_tuple(
      optional_text(function.name), nb::tuple(texts(function.arguments, function.argument_count)),
      function.threads, function.tile_rows, function.tile_queries, function.least_architecture);
}

nb::tuple settings(const DeviceModule& self) {
  const tn_module_info info = describe(self);
  return nb::make_tuple(info.kind, info.format, nb::tuple(texts(info.targets, info.target_count)),
                        info.dim, info.kernel_interface, optional_text(info.reason),
                        optional_text(info.note));
}

nb::list functions(const DeviceModule& self) {
  const tn_module_info info = describe(self);
  nb::list list;
  for (const tn_function_info* function : std::span(info.functions, info.function_count)) {
    list.append(as_tuple(*function));
  }
  return list;
}

nb::tuple function(const DeviceModule& self, const char* name) {
  const tn_function_info* found = nullptr;
  check(tn_module_function(self.handle.get(), name, &found));
  return as_tuple(*found);
}

nb::dict sources(const DeviceModule& self) {
  const tn_module_info info = describe(self);
  nb::dict files;
  for (const tn_source_info* source : std::span(info.sources, info.source_count)) {
    files[optional_text(source->name)] = optional_text(source->text);
  }
  return files;
}

nb::bytes code(const DeviceModule& self) {
  const tn_module_info info = describe(self);
  return nb::bytes(info.code, info.code_size);
}

nb::bytes to_bytes(const DeviceModule& self) {
  const tn_module_info info = describe(self);
  return nb::bytes(info.bytes, info.byte_count);
}

}  // namespace

void bind_device_module(nb::module_& module) {
  nb::class_<DeviceModule>(module, "Module")
      .def_static("compile", &compile)
      .def_static("load", &load)
      .def_static("from_bytes", &from_bytes)
      .def("save", &save)
      .def("settings", &settings)
      .def("functions", &functions)
      .def("function", &function)
      .def("sources", &sources)
      .def("code", &code)
      .def("to_bytes", &to_bytes);
}

}  // namespace truenear::python
