// Paddle's C++ API for custom ops, on paddle_compat.
//
// A Tensor holds a Python tensor and reads its memory. Whatever makes or computes one calls back into Python, so this
// needs no header of torch's, compiles in seconds, and doesn't depend on torch's version.
#pragma once

#include <Python.h>

#include <algorithm>
#include <cassert>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <functional>
#include <iostream>
#include <map>
#include <memory>
#include <numeric>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>
#include <tuple>
#include <type_traits>
#include <unordered_map>
#include <utility>
#include <vector>

#ifdef __CUDACC__
#include <cuda_fp16.h>
#define HOSTDEVICE __host__ __device__
#else
#define HOSTDEVICE
#endif
#ifdef PADDLE_WITH_CUDA
#include <cuda_runtime.h>
using gpuStream_t = cudaStream_t;
#endif

#define PD_THROW(...) throw ::paddle::detail::failure(__FILE__, __LINE__, ##__VA_ARGS__)
#define PD_CHECK(condition, ...)                                            \
  do {                                                                      \
    if (!(condition)) PD_THROW("Expected " #condition ". ", ##__VA_ARGS__); \
  } while (0)

// Each library has its own list of ops.
#pragma GCC visibility push(hidden)
namespace paddle {

// The values are those of paddle.dtype.
enum class DataType {
  UNDEFINED = -1, BOOL = 0, INT16 = 1, INT32 = 2, INT64 = 3, FLOAT16 = 4, FLOAT32 = 5, FLOAT64 = 6,
  UINT8 = 20, INT8 = 21, BFLOAT16 = 22, COMPLEX64 = 23, COMPLEX128 = 24,
};

inline std::ostream& operator<<(std::ostream& out, DataType type) {
  static const std::map<int, const char*> names = {
      {-1, "undefined"}, {0, "bool"},   {1, "int16"}, {2, "int32"},     {3, "int64"},      {4, "float16"}, {5, "float32"},
      {6, "float64"},    {20, "uint8"}, {21, "int8"}, {22, "bfloat16"}, {23, "complex64"}, {24, "complex128"}};
  auto found = names.find(static_cast<int>(type));
  return out << (found == names.end() ? "another type" : found->second);
}

template <typename T>
struct alignas(2 * sizeof(T)) complex {
  T real, imag;
  HOSTDEVICE complex(T real = 0, T imag = 0) : real(real), imag(imag) {}
  HOSTDEVICE complex operator+(complex y) const { return {real + y.real, imag + y.imag}; }
  HOSTDEVICE complex operator-(complex y) const { return {real - y.real, imag - y.imag}; }
  HOSTDEVICE complex operator*(complex y) const { return {real * y.real - imag * y.imag, real * y.imag + imag * y.real}; }
};
using complex64 = complex<float>;
using complex128 = complex<double>;
#if defined(__CUDACC__)
using float16 = __half;
#elif defined(__FLT16_MAX__)
using float16 = _Float16;
#else
struct float16 { uint16_t x; };  // This compiler can hold one, but not compute with it.
#endif

enum class PlaceType { kUNK = -1, kCPU, kGPU };
enum class AllocationType { UNDEFINED, CPU, GPU };

class Place {
 public:
  static constexpr int kCpu = -1, kCurrentGpu = -2;
  Place() = default;
  Place(PlaceType type) : id_(type == PlaceType::kGPU ? kCurrentGpu : kCpu) {}
  explicit Place(int id) : id_(id) {}
  AllocationType GetType() const { return id_ == kCpu ? AllocationType::CPU : AllocationType::GPU; }
  int GetDeviceId() const { return std::max(id_, 0); }
  int id() const { return id_; }
  friend bool operator==(Place a, Place b) {
    return a.id_ == b.id_ || (a.GetType() == b.GetType() && std::min(a.id_, b.id_) == kCurrentGpu);
  }
  friend bool operator!=(Place a, Place b) { return !(a == b); }
  friend std::ostream& operator<<(std::ostream& out, Place place) {
    return out << (place.id_ == kCpu ? "Place(cpu)" : "Place(gpu:" + std::to_string(place.GetDeviceId()) + ")");
  }

 private:
  int id_ = kCpu;
};
struct CPUPlace : Place {};
struct GPUPlace : Place {
  explicit GPUPlace(int id = kCurrentGpu) : Place(id) {}
};
inline Place DefaultGPUPlace() { return GPUPlace(); }

template <typename T>
struct optional : std::optional<T> {
  using std::optional<T>::optional;
  T& get() { return this->value(); }
  const T& get() const { return this->value(); }
  const T* get_ptr() const { return this->has_value() ? &**this : nullptr; }
  bool is_initialized() const { return this->has_value(); }
};
constexpr std::nullopt_t none = std::nullopt;
using IntArray = std::vector<int64_t>;
class Tensor;

namespace detail {

template <typename... Parts>
std::runtime_error failure(const char* file, int line, const Parts&... parts) {
  std::ostringstream text;
  ((text << parts), ...);
  text << " [" << file << ":" << line << "]";
  return std::runtime_error(text.str());
}

// Python's error is set.
struct PythonError {};

// Holds the interpreter's lock, which a kernel runs without.
struct Locked {
  PyGILState_STATE before = PyGILState_Ensure();
  ~Locked() { PyGILState_Release(before); }
};
struct Unlocked {
  PyThreadState* thread = PyEval_SaveThread();
  ~Unlocked() { PyEval_RestoreThread(thread); }
};

// A reference to a Python object. A kernel may copy or drop one, so those take the lock.
class Object {
 public:
  Object() = default;
  explicit Object(PyObject* taken) : object_(taken) {}
  Object(Object&& other) noexcept : object_(other.release()) {}
  Object(const Object& other) : object_(other.object_) {
    Locked lock;
    Py_XINCREF(object_);
  }
  Object& operator=(Object other) noexcept { return std::swap(object_, other.object_), *this; }
  ~Object() {
    if (!object_ || !Py_IsInitialized()) return;
    Locked lock;
    Py_DECREF(object_);
  }
  PyObject* get() const { return object_; }
  PyObject* release() { return std::exchange(object_, nullptr); }

 private:
  PyObject* object_ = nullptr;
};
inline Object owned(PyObject* object) {
  if (!object) throw PythonError();
  return Object(object);
}
inline Object borrowed(PyObject* object) { Py_XINCREF(object); return owned(object); }

// What utils/cpp_extension/host.py gives. The two that every call needs are reached without a name.
struct Host {
  PyObject *answer, *empty, *types;
  PyObject *data_ptr = name("data_ptr"), *dtype = name("dtype"), *shape = name("shape"), *is_cpu = name("is_cpu");
  static PyObject* name(const char* text) { return PyUnicode_InternFromString(text); }
};
inline Host* host = nullptr;

template <typename T> struct is_vector : std::false_type {};
template <typename T> struct is_vector<std::vector<T>> : std::true_type {};
template <typename T> struct is_optional : std::false_type {};
template <typename T> struct is_optional<optional<T>> : std::true_type {};

template <typename... Items>
Object list_of(Items... items) {
  Object list = owned(PyList_New(sizeof...(items)));
  Py_ssize_t i = 0;
  (PyList_SetItem(list.get(), i++, items.release()), ...);
  return list;
}

template <typename T>
Object to_python(const T& value) {
  if constexpr (std::is_same_v<T, Object>) return value;
  else if constexpr (std::is_same_v<T, bool>) return borrowed(value ? Py_True : Py_False);
  else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) return owned(PyLong_FromLongLong((long long)value));
  else if constexpr (std::is_floating_point_v<T>) return owned(PyFloat_FromDouble(value));
  else if constexpr (std::is_convertible_v<T, std::string>) return owned(PyUnicode_FromString(std::string(value).c_str()));
  else if constexpr (std::is_base_of_v<Place, T>) return to_python(value.id());
  else if constexpr (is_optional<T>::value) return value ? to_python(*value) : borrowed(Py_None);
  else if constexpr (is_vector<T>::value) {
    Object list = owned(PyList_New(value.size()));
    for (size_t i = 0; i < value.size(); ++i)
      PyList_SetItem(list.get(), i, to_python<typename T::value_type>(value[i]).release());
    return list;
  } else return value.object();
}

template <typename T>
T from_python(PyObject* object) {
  T value{};
  if (!object) throw PythonError();
  if constexpr (std::is_same_v<T, Object>) value = borrowed(object);
  else if constexpr (std::is_same_v<T, bool>) value = PyObject_IsTrue(object);
  else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) value = static_cast<T>(PyLong_AsLongLong(object));
  else if constexpr (std::is_floating_point_v<T>) value = PyFloat_AsDouble(object);
  else if constexpr (std::is_same_v<T, std::string>) {
    if (const char* text = PyUnicode_AsUTF8(object)) value = text;
  } else if constexpr (is_optional<T>::value) {
    if (object != Py_None) value = from_python<typename T::value_type>(object);
  } else if constexpr (is_vector<T>::value) {
    Object items = PyTuple_Check(object) ? borrowed(object) : owned(PySequence_Tuple(object));
    for (Py_ssize_t i = 0; i < PyTuple_Size(items.get()); ++i)
      value.push_back(from_python<typename T::value_type>(PyTuple_GetItem(items.get(), i)));
  } else if (object != Py_None) value.hold(borrowed(object));
  if (PyErr_Occurred()) throw PythonError();
  return value;
}

// Call a function of utils/cpp_extension/host.py.
template <typename Result = Tensor, typename... Args>
Result ask(const char* function, const Args&... args) {
  Locked lock;
  Object given = list_of(to_python(args)...);
  return from_python<Result>(owned(PyObject_CallFunction(host->answer, "sO", function, given.get())).get());
}

template <typename T>
constexpr DataType type_of() {
  using U = std::remove_const_t<T>;
  if constexpr (std::is_same_v<U, bool>) return DataType::BOOL;
  else if constexpr (std::is_same_v<U, uint8_t>) return DataType::UINT8;
  else if constexpr (std::is_integral_v<U>)
    return sizeof(U) == 1 ? DataType::INT8 : sizeof(U) == 2 ? DataType::INT16 : sizeof(U) == 4 ? DataType::INT32 : DataType::INT64;
  else if constexpr (std::is_same_v<U, float16>) return DataType::FLOAT16;
  else if constexpr (std::is_same_v<U, float>) return DataType::FLOAT32;
  else if constexpr (std::is_same_v<U, double>) return DataType::FLOAT64;
  else if constexpr (std::is_same_v<U, complex64>) return DataType::COMPLEX64;
  else {
    static_assert(std::is_same_v<U, complex128>, "A paddle::Tensor can't hold this type.");
    return DataType::COMPLEX128;
  }
}

}  // namespace detail

class Tensor {
 public:
  Tensor() = default;
  explicit Tensor(const Place& place, const IntArray& shape = {}) { held_->place = place, held_->shape = shape; }

  IntArray shape() const { return held_->shape; }
  IntArray dims() const { return shape(); }
  int64_t numel() const { return std::accumulate(held_->shape.begin(), held_->shape.end(), int64_t{1}, std::multiplies<>()); }
  int64_t size() const { return numel(); }
  DataType dtype() const { return held_->type; }
  DataType type() const { return dtype(); }
  const Place& place() const { return held_->place; }
  bool is_cpu() const { return place().GetType() == AllocationType::CPU; }
  bool is_gpu() const { return !is_cpu(); }
  bool is_dense_tensor() const { return true; }
  bool initialized() const { return held_->object.get(); }
  bool is_initialized() const { return initialized(); }
  bool defined() const { return initialized(); }

  void* data() const { return held_->data; }
  template <typename T>
  T* data() const {
    PD_CHECK(initialized(), "The tensor has no memory yet: call mutable_data.");
    PD_CHECK(detail::type_of<T>() == dtype(), "The tensor holds ", dtype(), ", not ", detail::type_of<T>(), ".");
    return static_cast<T*>(data());
  }
  template <typename T>
  T* mutable_data(const Place& where) {
    if (!initialized() || dtype() != detail::type_of<T>() || where != place()) allocate(detail::type_of<T>(), where);
    return data<T>();
  }
  template <typename T>
  T* mutable_data() { return mutable_data<T>(place()); }

  // With another count of elements, the next mutable_data makes new memory.
  void reshape(const IntArray& sizes) {
    int64_t before = numel();
    held_->shape = sizes;
    if (initialized() && numel() == before) return hold(detail::ask<detail::Object>("view", *this, sizes));
    held_->object = {}, held_->data = nullptr;
  }
  void reset() { *this = Tensor(); }
  Tensor slice(int64_t begin, int64_t end) const { return detail::ask("rows", *this, begin, end); }
  Tensor cast(DataType type) const { return detail::ask("cast", *this, type); }
  Tensor copy_to(const Place& where, bool = true) const { return detail::ask("copy_to", *this, where); }
  template <typename T>
  Tensor copy_to(const Place& where) const { return copy_to(where, true); }
  void copy_(const Tensor& source, const Place& where, bool) {
    if (initialized()) detail::ask("overwrite", *this, source);
    else *this = source.copy_to(where);
  }
#ifdef PADDLE_WITH_CUDA
  gpuStream_t stream() const { return reinterpret_cast<gpuStream_t>(detail::ask<int64_t>("stream", *this)); }
#endif

  // The rest is no part of Paddle's API.
  detail::Object object() const { return detail::borrowed(initialized() ? held_->object.get() : Py_None); }
  // Autograd marks a result, so one that is also an input, another result or a static variable gives an alias.
  detail::Object as_result() const {
    return !initialized() || held_.use_count() == 1 ? object() : detail::ask<detail::Object>("alias", *this);
  }
  void hold(detail::Object tensor) {
    using namespace detail;
    Locked lock;
    auto field = [&](PyObject* name) { return owned(PyObject_GetAttr(tensor.get(), name)); };
    held_->type = from_python<DataType>(owned(PyObject_GetItem(host->types, field(host->dtype).get())).get());
    held_->shape = from_python<IntArray>(field(host->shape).get());
    keep(std::move(tensor), field(host->is_cpu).get() == Py_True);
  }
  void allocate(DataType type, const Place& where) {
    using namespace detail;
    Locked lock;
    Object shape = to_python(held_->shape), code = to_python(type), id = to_python(where);
    keep(owned(PyObject_CallFunctionObjArgs(host->empty, shape.get(), code.get(), id.get(), nullptr)), where == CPUPlace());
    held_->type = type;
  }

 private:
  void keep(detail::Object&& tensor, bool is_cpu) {
    using namespace detail;
    held_->place = is_cpu ? CPUPlace() : Place(ask<int>("place", tensor));
    held_->data = PyLong_AsVoidPtr(owned(PyObject_CallMethodNoArgs(tensor.get(), host->data_ptr)).get());
    held_->object = std::move(tensor);
  }

  struct Held {
    detail::Object object;
    void* data = nullptr;
    DataType type = DataType::FLOAT32;
    Place place;
    IntArray shape;
  };
  std::shared_ptr<Held> held_ = std::make_shared<Held>();
};

#define PD_NUMBER_(T) typename T, typename = std::enable_if_t<std::is_arithmetic_v<T>>
#define PD_BINARY_(name) \
  inline Tensor name(const Tensor& x, const Tensor& y) { return detail::ask("api", #name, x, y); }
#define PD_OPERATOR_(symbol, name)                                                                               \
  PD_BINARY_(name)                                                                                               \
  inline Tensor operator symbol(const Tensor& x, const Tensor& y) { return name(x, y); }                         \
  template <PD_NUMBER_(T)> Tensor operator symbol(const Tensor& x, T y) { return name(x, full_like(x, y)); }     \
  template <PD_NUMBER_(T)> Tensor operator symbol(T x, const Tensor& y) { return name(full_like(y, x), y); }
#define PD_UNARY_(name) \
  inline Tensor name(const Tensor& x) { return detail::ask("api", #name, x); }
#define PD_REDUCTION_(name)                                                                                      \
  inline Tensor name(const Tensor& x, const IntArray& axes = {}, bool keepdim = false) {                         \
    return detail::ask("reduce", #name, x, axes, keepdim);                                                       \
  }

inline Tensor empty(const IntArray& shape, DataType type = DataType::FLOAT32, const Place& place = CPUPlace()) {
  Tensor out(place, shape);
  return out.allocate(type, place), out;
}
template <PD_NUMBER_(T)>
Tensor& fill_(Tensor& x, T value) { return detail::ask("fill", x, value), x; }
template <PD_NUMBER_(T)>
Tensor full(const IntArray& shape, T value, DataType type = DataType::FLOAT32, const Place& place = CPUPlace()) {
  return detail::ask("fill", empty(shape, type, place), value);
}
inline Tensor zeros(const IntArray& shape, DataType type = DataType::FLOAT32, const Place& place = CPUPlace()) {
  return full(shape, 0, type, place);
}
inline Tensor ones(const IntArray& shape, DataType type = DataType::FLOAT32, const Place& place = CPUPlace()) {
  return full(shape, 1, type, place);
}
inline Tensor empty_like(const Tensor& x, DataType type = DataType::UNDEFINED, optional<Place> place = none) {
  return empty(x.shape(), type == DataType::UNDEFINED ? x.dtype() : type, place.value_or(x.place()));
}
template <PD_NUMBER_(T)>
Tensor full_like(const Tensor& x, T value, DataType type = DataType::UNDEFINED, optional<Place> place = none) {
  return detail::ask("fill", empty_like(x, type, place), value);
}
inline Tensor zeros_like(const Tensor& x, DataType type = DataType::UNDEFINED) { return full_like(x, 0, type); }
inline Tensor ones_like(const Tensor& x, DataType type = DataType::UNDEFINED) { return full_like(x, 1, type); }
template <PD_NUMBER_(T)>
Tensor fill(const Tensor& x, T value) { return full_like(x, value); }

PD_OPERATOR_(+, add) PD_OPERATOR_(-, subtract) PD_OPERATOR_(*, multiply) PD_OPERATOR_(/, divide)
PD_OPERATOR_(<, less_than) PD_OPERATOR_(<=, less_equal) PD_OPERATOR_(>, greater_than) PD_OPERATOR_(>=, greater_equal)
PD_OPERATOR_(==, equal) PD_OPERATOR_(!=, not_equal)
PD_OPERATOR_(&, bitwise_and) PD_OPERATOR_(|, bitwise_or) PD_OPERATOR_(^, bitwise_xor)
PD_BINARY_(maximum) PD_BINARY_(minimum) PD_BINARY_(masked_select) PD_BINARY_(gather_nd)
PD_UNARY_(bitwise_not) PD_UNARY_(nonzero) PD_UNARY_(sigmoid) PD_UNARY_(assign) PD_UNARY_(abs) PD_UNARY_(exp) PD_UNARY_(log)
PD_UNARY_(sqrt) PD_UNARY_(sin) PD_UNARY_(cos) PD_UNARY_(tanh) PD_UNARY_(floor) PD_UNARY_(ceil)
PD_REDUCTION_(max) PD_REDUCTION_(min) PD_REDUCTION_(mean)
inline Tensor operator-(const Tensor& x) { return 0 - x; }
inline Tensor operator~(const Tensor& x) { return bitwise_not(x); }
inline Tensor cast(const Tensor& x, DataType type) { return x.cast(type); }
inline Tensor copy_to(const Tensor& x, const Place& place, bool) { return x.copy_to(place); }
inline Tensor sum(const Tensor& x, const IntArray& axes = {}, DataType type = DataType::UNDEFINED, bool keepdim = false) {
  return detail::ask("reduce", "sum", type == DataType::UNDEFINED ? x : x.cast(type), axes, keepdim);
}
inline Tensor matmul(const Tensor& x, const Tensor& y, bool transpose_x = false, bool transpose_y = false) {
  return detail::ask("api", "matmul", x, y, transpose_x, transpose_y);
}
inline Tensor reshape(const Tensor& x, const IntArray& shape) { return detail::ask("api", "reshape", x, shape); }
inline Tensor transpose(const Tensor& x, const std::vector<int>& perm) { return detail::ask("api", "transpose", x, perm); }
inline Tensor concat(const std::vector<Tensor>& x, int axis = 0) { return detail::ask("api", "concat", x, axis); }
inline Tensor gather(const Tensor& x, const Tensor& index, int axis = 0) { return detail::ask("api", "gather", x, index, axis); }
inline Tensor scale(const Tensor& x, double factor = 1, double bias = 0, bool bias_after_scale = true) {
  return detail::ask("api", "scale", x, factor, bias, bias_after_scale);
}
inline Tensor slice(const Tensor& x, const IntArray& axes, const IntArray& starts, const IntArray& ends,
                    const IntArray& = {}, const IntArray& dropped = {}) {
  Tensor out = detail::ask("api", "slice", x, axes, starts, ends);
  return dropped.empty() ? out : detail::ask("api", "squeeze", out, dropped);
}
inline std::tuple<Tensor, Tensor> argsort(const Tensor& x, int axis = -1, bool descending = false, bool = false) {
  return {detail::ask("api", "sort", x, axis, descending), detail::ask("api", "argsort", x, axis, descending)};
}
#undef PD_NUMBER_
#undef PD_BINARY_
#undef PD_OPERATOR_
#undef PD_UNARY_
#undef PD_REDUCTION_

namespace experimental { using namespace ::paddle; }

inline std::string Grad(const std::string& slot) { return slot + "@GRAD"; }
inline std::string Vec(const std::string& slot) { return slot + "@VECTOR"; }
inline std::string Optional(const std::string& slot) { return slot + "@OPTIONAL"; }
inline std::string New(const std::string& slot) { return slot + "@NEW"; }

namespace detail {

// What a parameter is kept in. One that is a pointer is an output.
template <typename T>
using Stored = std::remove_cv_t<std::remove_pointer_t<std::remove_reference_t<T>>>;

template <typename T>
Stored<T> argument(PyObject* given, Py_ssize_t i) {
  if constexpr (std::is_pointer_v<T>) return {};
  else {
    if (i >= PyList_Size(given)) PD_THROW("The function has more parameters than the op has inputs and attributes.");
    return from_python<Stored<T>>(PyList_GetItem(given, i));
  }
}

template <typename T>
decltype(auto) passed(Stored<T>& value) {
  if constexpr (std::is_pointer_v<T>) return &value;
  else return (value);
}

template <typename T>
constexpr bool is_written = std::is_reference_v<T> && !std::is_const_v<std::remove_reference_t<T>>;

template <typename T>
Object to_result(const T& value) {
  if constexpr (std::is_same_v<T, Tensor>) return value.as_result();
  else return to_python(value);
}

// Gives Python the function's results. `given` gets the arguments that it may have replaced.
template <typename Result, typename... Args, size_t... I>
Object invoke(Result (*function)(Args...), PyObject* given, std::index_sequence<I...>) {
  std::tuple<Stored<Args>...> values{argument<Args>(given, I)...};
  std::conditional_t<std::is_void_v<Result>, std::vector<Tensor>, Result> results;
  {
    Unlocked unlocked;
    if constexpr (std::is_void_v<Result>) function(passed<Args>(std::get<I>(values))...);
    else results = function(passed<Args>(std::get<I>(values))...);
  }
  Object out = owned(PyList_New(0));
  for (const auto& result : results) PyList_Append(out.get(), to_result(result).get());
  (void(std::is_pointer_v<Args> && PyList_Append(out.get(), to_result(std::get<I>(values)).get())), ...);
  (void(is_written<Args> && PyList_SetItem(given, I, to_python(std::get<I>(values)).release())), ...);
  return out;
}

using Function = std::function<Object(PyObject*)>;

template <typename Result, typename... Args>
Function wrapped(Result (*function)(Args...)) {
  return [function](PyObject* given) { return invoke(function, given, std::index_sequence_for<Args...>()); };
}

struct Definition {
  std::string name;
  int order;
  std::vector<std::string> inputs, outputs, attrs;
  std::vector<std::vector<std::string>> in_place;
  Function kernel, shapes, types;
};

inline std::vector<std::unique_ptr<Definition>>& definitions() {
  static std::vector<std::unique_ptr<Definition>> all;
  return all;
}

inline PyObject* call(PyObject* capsule, PyObject* given) {
  try {
    return (*static_cast<Function*>(PyCapsule_GetPointer(capsule, nullptr)))(given).release();
  } catch (const PythonError&) {
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_OSError, error.what());
  } catch (...) {
    PyErr_SetString(PyExc_OSError, "The op threw something that is no std::exception.");
  }
  return nullptr;
}

inline Object callable(Function& function) {
  static PyMethodDef method = {"custom_op", call, METH_O, nullptr};
  if (!function) return borrowed(Py_None);
  return owned(PyCFunction_New(&method, owned(PyCapsule_New(&function, nullptr, nullptr)).get()));
}

}  // namespace detail

class OpMetaInfoBuilder {
 public:
  OpMetaInfoBuilder(const char* name, int order) : op_(new detail::Definition{name, order}) {
    detail::definitions().emplace_back(op_);
  }
  OpMetaInfoBuilder& Inputs(std::vector<std::string> slots) { return op_->inputs = slots, *this; }
  OpMetaInfoBuilder& Outputs(std::vector<std::string> slots) { return op_->outputs = slots, *this; }
  OpMetaInfoBuilder& Attrs(std::vector<std::string> attrs) { return op_->attrs = attrs, *this; }
  OpMetaInfoBuilder& SetInplaceMap(std::unordered_map<std::string, std::string> slots) {
    for (const auto& pair : slots) op_->in_place.push_back({pair.second, pair.first});
    return *this;
  }
  OpMetaInfoBuilder& SetKernelFn(detail::Function function) { return op_->kernel = function, *this; }
  OpMetaInfoBuilder& SetInferShapeFn(detail::Function function) { return op_->shapes = function, *this; }
  OpMetaInfoBuilder& SetInferDtypeFn(detail::Function function) { return op_->types = function, *this; }

 private:
  detail::Definition* op_;
};

}  // namespace paddle
#pragma GCC visibility pop

namespace phi {
using paddle::AllocationType;
using paddle::CPUPlace;
using paddle::DataType;
using paddle::GPUPlace;
using paddle::IntArray;
using paddle::Place;
namespace dtype {
using paddle::complex;
using paddle::float16;
}  // namespace dtype
}  // namespace phi

// The library's one entry point. It gives the fields of each definition.
extern "C" __attribute__((weak, visibility("default"))) PyObject* paddle_compat_ops(PyObject* parts) {
  using namespace paddle::detail;
  Py_INCREF(parts);
  host = new Host{PyTuple_GetItem(parts, 0), PyTuple_GetItem(parts, 1), PyTuple_GetItem(parts, 2)};
  PyObject* all = PyList_New(0);
  for (auto& op : definitions()) {
    Object fields = list_of(to_python(op->name), to_python(op->order), to_python(op->inputs), to_python(op->outputs),
                            to_python(op->attrs), to_python(op->in_place), callable(op->kernel), callable(op->shapes),
                            callable(op->types));
    PyList_Append(all, fields.get());
  }
  return all;
}

#define PD_KERNEL(...) ::paddle::detail::wrapped(&__VA_ARGS__)
#define PD_INFER_SHAPE PD_KERNEL
#define PD_INFER_DTYPE PD_KERNEL
#define PD_BUILD_(name, order) static ::paddle::OpMetaInfoBuilder pd_op_##name##_##order = ::paddle::OpMetaInfoBuilder(#name, order)
#define PD_BUILD_OP(name) PD_BUILD_(name, 0)
#define PD_BUILD_GRAD_OP(name) PD_BUILD_(name, 1)
#define PD_BUILD_DOUBLE_GRAD_OP(name) PD_BUILD_(name, 2)

#define PD_CASE_(type, ...)                \
  case ::paddle::detail::type_of<type>(): { \
    using data_t = type;                   \
    __VA_ARGS__();                         \
    break;                                 \
  }
#define PD_FLOATS_(...) PD_CASE_(float, __VA_ARGS__) PD_CASE_(double, __VA_ARGS__)
#define PD_COMPLEXES_(...) PD_CASE_(::paddle::complex64, __VA_ARGS__) PD_CASE_(::paddle::complex128, __VA_ARGS__)
#define PD_INTEGERS_(...)                                                                          \
  PD_CASE_(int, __VA_ARGS__) PD_CASE_(int64_t, __VA_ARGS__) PD_CASE_(int8_t, __VA_ARGS__) \
  PD_CASE_(uint8_t, __VA_ARGS__) PD_CASE_(int16_t, __VA_ARGS__)
#define PD_DISPATCH_(type, name, ...)                                                  \
  [&] {                                                                                \
    switch (const ::paddle::DataType pd_type = type) {                                 \
      __VA_ARGS__                                                                      \
      default: PD_THROW("function ", name, " is not implemented for ", pd_type, "."); \
    }                                                                                  \
  }()
#define PD_DISPATCH_FLOATING_TYPES(type, name, ...) PD_DISPATCH_(type, name, PD_FLOATS_(__VA_ARGS__))
#define PD_DISPATCH_INTEGRAL_TYPES(type, name, ...) PD_DISPATCH_(type, name, PD_INTEGERS_(__VA_ARGS__))
#define PD_DISPATCH_COMPLEX_TYPES(type, name, ...) PD_DISPATCH_(type, name, PD_COMPLEXES_(__VA_ARGS__))
#define PD_DISPATCH_FLOATING_AND_HALF_TYPES(type, name, ...) \
  PD_DISPATCH_(type, name, PD_FLOATS_(__VA_ARGS__) PD_CASE_(::paddle::float16, __VA_ARGS__))
#define PD_DISPATCH_FLOATING_AND_INTEGRAL_TYPES(type, name, ...) \
  PD_DISPATCH_(type, name, PD_FLOATS_(__VA_ARGS__) PD_INTEGERS_(__VA_ARGS__))
#define PD_DISPATCH_FLOATING_AND_COMPLEX_TYPES(type, name, ...) \
  PD_DISPATCH_(type, name, PD_FLOATS_(__VA_ARGS__) PD_COMPLEXES_(__VA_ARGS__))
#define PD_DISPATCH_FLOATING_AND_INTEGRAL_AND_COMPLEX_TYPES(type, name, ...) \
  PD_DISPATCH_(type, name, PD_FLOATS_(__VA_ARGS__) PD_INTEGERS_(__VA_ARGS__) PD_COMPLEXES_(__VA_ARGS__))
