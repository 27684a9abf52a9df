#include "collect/runtimes/hotspot/layout.h"

#include "collect/runtimes/hotspot/metadata.h"

#define AT(member) offsetof (WeftJvmLayout, member)
#define WELL_KNOWN(class)                                                                                    \
  "vmClasses::_klasses[static_cast<int>(vmClassID::" class "_klass_knum)]"                                   \
                                                           "|SystemDictionary::_well_known_klasses["         \
                                                           "SystemDictionary::" class "_klass_knum]"

/* A version has the field from `first` to `last`; 0 is no bound. */
static const struct
{
  gsize member;
  const char *names;
  guint first, last;
} offsets[] = {
  { AT (shape.thread_stack), "JavaThread::_stack_base|Thread::_stack_base" },
  { AT (shape.thread_ended), "JavaThread::_terminated" },
  { AT (shape.thread_anchor), "JavaThread::_anchor" },
  { AT (shape.thread_object), "JavaThread::_threadObj" },
  { AT (shape.thread_os), "JavaThread::_osthread|Thread::_osthread" },
  { AT (shape.os_tid), "OSThread::_thread_id" },
  { AT (shape.thread_entering), "JavaThread::_current_pending_monitor|Thread::_current_pending_monitor" },
  { AT (shape.thread_waiting), "JavaThread::_current_waiting_monitor|Thread::_current_waiting_monitor" },
  { AT (shape.thread_next), "JavaThread::_next", .last = 12 },
  { AT (shape.list_length), "ThreadsList::_length", 13 },
  { AT (shape.list_threads), "ThreadsList::_threads", 13 },
  { AT (shape.monitor_object), "ObjectMonitor::_object" },
  { AT (shape.monitor_owner), "ObjectMonitor::_owner" },
  { AT (shape.anchor_pc), "JavaFrameAnchor::_last_Java_pc" },
  { AT (shape.anchor_fp), "JavaFrameAnchor::_last_Java_fp" },
  { AT (shape.wrapper_anchor), "JavaCallWrapper::_anchor" },
  { AT (shape.block_bytes), "HeapBlock" },
  { AT (shape.block_used), "HeapBlock::Header::_used" },
  { AT (shape.blob_size), "CodeBlob::_size" },
  { AT (shape.blob_header_size), "CodeBlob::_header_size" },
  { AT (shape.blob_frame_size), "CodeBlob::_frame_size" },
  { AT (shape.blob_frame_complete), "CodeBlob::_frame_complete_offset" },
  { AT (shape.blob_code), "CodeBlob::_code_begin", .last = 22 },
  { AT (shape.blob_code), "CodeBlob::_code_offset", 23 },
  { AT (shape.nmethod_bytes), "nmethod" },
  { AT (shape.nmethod_id), "nmethod::_compile_id" },
  { AT (shape.nmethod_deopt), "CompiledMethod::_deopt_handler_begin|nmethod::_deopt_handler_offset" },
  { AT (shape.nmethod_deopt_handle),
    "CompiledMethod::_deopt_mh_handler_begin|nmethod::_deopt_mh_handler_offset" },
  { AT (shape.nmethod_original_pc), "nmethod::_orig_pc_offset" },
  { AT (shape.method_body), "Method::_constMethod" },
  { AT (shape.body_bytes), "ConstMethod" },
  { AT (shape.body_pool), "ConstMethod::_constants" },
  { AT (shape.body_code_size), "ConstMethod::_code_size" },
  { AT (shape.body_name), "ConstMethod::_name_index" },
  { AT (shape.pool_class), "ConstantPool::_pool_holder" },
  { AT (shape.class_name), "Klass::_name" },
  { AT (blob_name), "CodeBlob::_name" },
  { AT (shape.nmethod_method), "CompiledMethod::_method|nmethod::_method" },
  { AT (shape.nmethod_places), "nmethod::_scopes_pcs_offset" },
  { AT (shape.nmethod_places_end), "nmethod::_dependencies_offset", .last = 22 },
  { AT (shape.nmethod_scopes), "CompiledMethod::_scopes_data_begin|nmethod::_scopes_data_offset" },
  { AT (shape.nmethod_metadata), "nmethod::_metadata_offset", .last = 24 },
  { AT (shape.nmethod_constant_data), "nmethod::_immutable_data", 23 },
  { AT (shape.blob_data), "CodeBlob::_data_offset", 23, 24 },
  { AT (shape.blob_mutable_data), "CodeBlob::_mutable_data", 25 },
  { AT (shape.blob_relocation_size), "CodeBlob::_relocation_size", 25 },
  { AT (place_bytes), "PcDesc" },
  { AT (place_pc), "PcDesc::_pc_offset" },
  { AT (place_scope), "PcDesc::_scope_decode_offset" },
  { AT (body_flags), "ConstMethod::_flags|ConstMethod::_flags._flags" },
  { AT (body_has_lines), "ConstMethod::_has_linenumber_table|ConstMethodFlags::_misc_has_linenumber_table" },
  { AT (shape.pool_bytes), "ConstantPool" },
  { AT (class_pool), "InstanceKlass::_constants" },
  { AT (shape.class_super), "Klass::_super" },
  { AT (class_fields), "InstanceKlass::_fields|InstanceKlass::_fieldinfo_stream" },
  { AT (class_n_fields), "InstanceKlass::_java_fields_count", .last = 20 },
  { AT (shape.source_file), "InstanceKlass::_source_file_name_index", .last = 14 },
  { AT (shape.source_file), "ConstantPool::_source_file_name_index", 15 },
  { AT (symbol_length), "Symbol::_length" },
  { AT (symbol_text), "Symbol::_body[0]" },
  { AT (thread_locks), "JavaThread::_lock_stack", 21 },
  { AT (locks_top), "LockStack::_top", 21 },
  { AT (locks_first), "LockStack::_base[0]", 21 },
  { AT (thread_owner_id), "JavaThread::_monitor_owner_id", 24 },
  { AT (monitor_stack_locker), "ObjectMonitor::_stack_locker", 24 },
};

typedef struct
{
  const WeftJvmStructs *structs;
  WeftPeek *peek;
  gboolean lacks_one;
} Lesson;

static guint64
need (Lesson *self, const char *names)
{
  guint64 value = 0;

  self->lacks_one |= !weft_jvm_structs_find (self->structs, names, &value);
  return value;
}

static guint64
read_u64 (Lesson *self, guint64 object, const char *names)
{
  return weft_peek_u64 (self->peek, object + need (self, names));
}

static guint32
read_u32 (Lesson *self, guint64 object, const char *names)
{
  return weft_peek_u32 (self->peek, object + need (self, names));
}

static void
learn_offsets (Lesson *self, WeftJvmLayout *layout)
{
  WeftJvmShape *shape = &layout->shape;
  guint64 value;

  for (gsize i = 0; i < G_N_ELEMENTS (offsets); i++)
    if (layout->version >= offsets[i].first && (offsets[i].last == 0 || layout->version <= offsets[i].last))
      {
        value = need (self, offsets[i].names);
        self->lacks_one |= value > G_MAXUINT16;
        G_STRUCT_MEMBER (guint16, layout, offsets[i].member) = (guint16) value;
      }
  self->lacks_one |=
      need (self, "JavaFrameAnchor::_last_Java_sp") != 0 || layout->place_bytes == 0
      || need (self, "JavaThread::_stack_size|Thread::_stack_size") != shape->thread_stack + 8u;
  value =
      MAX (MAX (shape->thread_stack, shape->thread_anchor), MAX (shape->thread_ended, shape->thread_object));
  value = MAX (value, MAX (shape->thread_entering, shape->thread_waiting)) + 3 * sizeof (guint64);
  self->lacks_one |= value > WEFT_WINDOW_BYTES;
  shape->thread_bytes = (guint16) value;
  shape->entry_wrapper = (gint16) (need (self, "frame::entry_frame_call_wrapper_offset") * sizeof (guint64));
  shape->symbol_hash = (guint16) (weft_jvm_structs_find (self->structs, "Symbol::_identity_hash", &value)
                                      ? value
                                      : need (self, "Symbol::_hash_and_refcount") + sizeof (guint16));
  shape->not_ended = layout->version >= 19 ? 0xdeaa : 0xdeab;
  shape->has_source_in_class = layout->version < 15;
  shape->has_handles = layout->version >= 16;
  shape->has_sweeper = layout->version < 20;
  shape->safepoints = weft_jvm_structs_safepoints (self->structs);
  shape->has_blob_offsets = layout->version >= 23;
}

static void
learn_code (Lesson *self, WeftJvmShape *shape)
{
  const guint64 heaps = read_u64 (self, 0, "CodeCache::_heaps");
  const guint n_heaps = read_u32 (self, heaps, "GrowableArrayBase::_len|GenericGrowableArray::_len");
  const guint64 array = read_u64 (self, heaps, "GrowableArray<int>::_data");
  const guint64 interpreter = read_u64 (self, 0, "AbstractInterpreter::_code");

  shape->code_end = read_u64 (self, 0, "CodeCache::_high_bound");
  self->lacks_one |= n_heaps == 0 || n_heaps > WEFT_JVM_N_HEAPS;
  for (guint i = 0; i < WEFT_JVM_N_HEAPS; i++)
    shape->heap_start[i] = shape->code_end;
  for (guint i = 0; i < MIN (n_heaps, WEFT_JVM_N_HEAPS); i++)
    {
      const guint64 heap = weft_peek_u64 (self->peek, array + i * sizeof heap);
      const guint64 start = read_u64 (self, heap + need (self, "CodeHeap::_memory"), "VirtualSpace::_low");
      guint k = i;

      for (; k > 0 && shape->heap_start[k - 1] > start; k--)
        {
          shape->heap_start[k] = shape->heap_start[k - 1];
          shape->heap_map[k] = shape->heap_map[k - 1];
        }
      shape->heap_start[k] = start;
      shape->heap_map[k] = read_u64 (self, heap + need (self, "CodeHeap::_segmap"), "VirtualSpace::_low");
      shape->segment_shift = (guint8) read_u32 (self, heap, "CodeHeap::_log2_segment_size");
    }
  shape->interpreter = read_u64 (self, interpreter, "StubQueue::_stub_buffer");
  shape->interpreter_size = read_u32 (self, interpreter, "StubQueue::_buffer_limit");
  shape->entry_return = read_u64 (self, 0, "StubRoutines::_call_stub_return_address");
}

static guint16
need_field (Lesson *self, const WeftJvmLayout *layout, const char *class, const char *name)
{
  const guint offset = weft_jvm_find_field (layout, self->peek, read_u64 (self, 0, class), name);

  self->lacks_one |= offset == 0 || offset > G_MAXUINT16;
  return (guint16) offset;
}

static void
learn_objects (Lesson *self, WeftJvmLayout *layout)
{
  WeftJvmShape *shape = &layout->shape;

  shape->has_still_objects = !weft_jvm_structs_is_on (self->structs, "UseZGC")
                             && !weft_jvm_structs_is_on (self->structs, "UseShenandoahGC");
  shape->is_collecting = read_u64 (self, 0, "Universe::_collectedHeap")
                         + need (self, "CollectedHeap::_is_gc_active|CollectedHeap::_is_stw_gc_active");
  shape->has_narrow_oops = (guint8) weft_jvm_structs_is_on (self->structs, "UseCompressedOops");
  shape->has_narrow_classes = (guint8) weft_jvm_structs_is_on (self->structs, "UseCompressedClassPointers");
  if (weft_jvm_structs_is_on (self->structs, "UseCompactObjectHeaders"))
    shape->header_class_shift = (guint8) need (self, "markWord::klass_shift");
  shape->oop_base = read_u64 (
      self, 0, "CompressedOops::_base|CompressedOops::_narrow_oop._base|Universe::_narrow_oop._base");
  shape->oop_shift = (guint8) read_u32 (
      self, 0, "CompressedOops::_shift|CompressedOops::_narrow_oop._shift|Universe::_narrow_oop._shift");
  shape->class_base = read_u64 (self, 0,
                                "CompressedKlassPointers::_base|CompressedKlassPointers::_narrow_klass._base"
                                "|Universe::_narrow_klass._base");
  shape->class_shift = (guint8) read_u32 (self, 0,
                                          "CompressedKlassPointers::_shift|CompressedKlassPointers::_narrow_"
                                          "klass._shift|Universe::_narrow_klass._shift");
  shape->class_of_classes = read_u64 (self, 0, WELL_KNOWN ("Class"));
  shape->class_of_objects = read_u64 (self, 0, WELL_KNOWN ("Object"));
  shape->mirror_class = (guint16) read_u32 (self, 0, "java_lang_Class::_klass_offset");
  /* Each is the first thing after an object's header. The owner's place is checked for each class of lock. */
  layout->array_length = shape->header_class_shift != 0 ? 8 : shape->has_narrow_classes ? 12 : 16;
  shape->java_owner = shape->has_narrow_oops ? layout->array_length : (layout->array_length + 7) / 8 * 8;
  shape->java_blocker = need_field (self, layout, WELL_KNOWN ("Thread"), "parkBlocker");
  shape->java_native_thread = need_field (self, layout, WELL_KNOWN ("Thread"), "eetop");
  layout->java_name = need_field (self, layout, WELL_KNOWN ("Thread"), "name");
  layout->string_value = need_field (self, layout, WELL_KNOWN ("String"), "value");
  layout->string_coder = need_field (self, layout, WELL_KNOWN ("String"), "coder");
}

/* The first thread gets its object when all else is in place. */
static gboolean
has_started (const WeftJvmShape *shape, WeftPeek *peek)
{
  guint64 thread = weft_peek_u64 (peek, shape->threads);

  if (shape->thread_next == 0)
    thread = weft_peek_u64 (peek, weft_peek_u64 (peek, thread + shape->list_threads));
  return weft_peek_u64 (peek, thread + shape->thread_object) != 0;
}

WeftJvmStanding
weft_jvm_layout_learn (WeftJvmLayout *self, const WeftJvmStructs *structs, WeftPeek *peek)
{
  Lesson lesson = { structs, peek };

  *self = (WeftJvmLayout){ .version = read_u32 (&lesson, 0, "Abstract_VM_Version::_vm_major_version") };
  if (self->version == 0)
    return WEFT_JVM_STARTING;
  /* The tables do not tell how scopes and lines are packed, which a later version may change. */
  if (self->version < WEFT_JVM_FIRST_VERSION || self->version > WEFT_JVM_LAST_VERSION)
    return WEFT_JVM_UNKNOWN;
  learn_offsets (&lesson, self);
  self->shape.threads = need (&lesson, self->shape.thread_next != 0 ? "Threads::_thread_list"
                                                                    : "ThreadsSMRSupport::_java_thread_list");
  if (lesson.lacks_one)
    return WEFT_JVM_UNKNOWN;
  if (!has_started (&self->shape, peek))
    return WEFT_JVM_STARTING;
  /* Pages that were read before that may be older. */
  weft_peek_refresh (peek);
  learn_code (&lesson, &self->shape);
  learn_objects (&lesson, self);
  return lesson.lacks_one ? WEFT_JVM_UNKNOWN : WEFT_JVM_KNOWN;
}
