#include "collect/runtimes/postgresql/names.h"

#include <string.h>

#define REASON_PREFIX "postgresql:"
#define FIRST_SORTED_MAJOR 17
#define N_EXPORTED_LWLOCKS 48

struct WeftPgNames
{
  char *classes[WEFT_PG_N_CLASSES];
  GPtrArray *events[WEFT_PG_N_CLASSES]; /* by number, with NULL in the gaps */
};

static const char *const classes[WEFT_PG_N_CLASSES] = {
  [WEFT_PG_LWLOCK] = "LWLock",
  [WEFT_PG_LOCK] = "Lock",
  [WEFT_PG_BUFFER_PIN] = "BufferPin",
  [WEFT_PG_ACTIVITY] = "Activity",
  [WEFT_PG_CLIENT] = "Client",
  [WEFT_PG_EXTENSION] = "Extension",
  [WEFT_PG_IPC] = "IPC",
  [WEFT_PG_TIMEOUT] = "Timeout",
  [WEFT_PG_IO] = "IO",
  [WEFT_PG_INJECTION_POINT] = "InjectionPoint",
};

/* The events that a server names only in code, in the order of their numbers. "+16" marks one that came with
 * that version, "-16" one that it dropped, and "?" is an unused number. Minor releases only append.
 *
 * Until 16 the LWLocks follow those that the server exports. Version 17 sorted the events and respelled many.
 */
static const char *const events_before_17[WEFT_PG_N_CLASSES] = {
  [WEFT_PG_LWLOCK] =
      "XactBuffer CommitTsBuffer SubtransBuffer MultiXactOffsetBuffer MultiXactMemberBuffer NotifyBuffer "
      "SerialBuffer WALInsert BufferContent ReplicationOriginState ReplicationSlotIO LockFastPath "
      "BufferMapping LockManager PredicateLockManager ParallelHashJoin ParallelQueryDSA PerSessionDSA "
      "PerSessionRecordType PerSessionRecordTypmod SharedTupleStore SharedTidBitmap ParallelAppend "
      "PerXactPredicateList PgStatsDSA+15 PgStatsHash+15 PgStatsData+15 LogicalRepLauncherDSA+16 "
      "LogicalRepLauncherHash+16",
  [WEFT_PG_BUFFER_PIN] = "BufferPin",
  [WEFT_PG_ACTIVITY] =
      "ArchiverMain AutoVacuumMain BgWriterHibernate BgWriterMain CheckpointerMain LogicalApplyMain "
      "LogicalLauncherMain LogicalParallelApplyMain+16 PgStatMain-15 RecoveryWalStream SysLoggerMain "
      "WalReceiverMain WalSenderMain WalWriterMain",
  [WEFT_PG_CLIENT] =
      "ClientRead ClientWrite GSSOpenServer LibPQWalReceiverConnect LibPQWalReceiverReceive SSLOpenServer "
      "WalSenderWaitForWAL WalSenderWriteData",
  [WEFT_PG_EXTENSION] = "Extension",
  [WEFT_PG_IPC] =
      "AppendReady ArchiveCleanupCommand+15 ArchiveCommand+15 BackendTermination BackupWaitWalArchive "
      "BgWorkerShutdown BgWorkerStartup BtreePage BufferIO CheckpointDone CheckpointStart ExecuteGather "
      "HashBatchAllocate HashBatchElect HashBatchLoad HashBuildAllocate HashBuildElect HashBuildHashInner "
      "HashBuildHashOuter HashGrowBatchesAllocate-16 HashGrowBatchesDecide HashGrowBatchesElect "
      "HashGrowBatchesFinish HashGrowBatchesReallocate+16 HashGrowBatchesRepartition "
      "HashGrowBucketsAllocate-16 HashGrowBucketsElect HashGrowBucketsReallocate+16 HashGrowBucketsReinsert "
      "LogicalApplySendData+16 LogicalParallelApplyStateChange+16 LogicalSyncData LogicalSyncStateChange "
      "MessageQueueInternal MessageQueuePutMessage MessageQueueReceive MessageQueueSend ParallelBitmapScan "
      "ParallelCreateIndexScan ParallelFinish ProcArrayGroupUpdate ProcSignalBarrier Promote "
      "RecoveryConflictSnapshot RecoveryConflictTablespace RecoveryEndCommand+15 RecoveryPause "
      "ReplicationOriginDrop ReplicationSlotDrop RestoreCommand+15 SafeSnapshot SyncRep WalReceiverExit "
      "WalReceiverWaitStart XactGroupUpdate",
  [WEFT_PG_TIMEOUT] =
      "BaseBackupThrottle CheckpointWriteDelay+15 PgSleep RecoveryApplyDelay RecoveryRetrieveRetryInterval "
      "RegisterSyncRequest+15 SpinDelay+16 VacuumDelay VacuumTruncate+15 CheckpointWriteDelay-15 "
      "RegisterSyncRequest-15",
  [WEFT_PG_IO] =
      "BaseBackupRead BaseBackupSync+15 BaseBackupWrite+15 BufFileRead BufFileWrite BufFileTruncate "
      "ControlFileRead ControlFileSync ControlFileSyncUpdate ControlFileWrite ControlFileWriteUpdate "
      "CopyFileRead CopyFileWrite DataFileExtend DataFileFlush DataFileImmediateSync DataFilePrefetch "
      "DataFileRead DataFileSync DataFileTruncate DataFileWrite DSMAllocate+16 DSMFillZeroWrite "
      "LockFileAddToDataDirRead LockFileAddToDataDirSync LockFileAddToDataDirWrite LockFileCreateRead "
      "LockFileCreateSync LockFileCreateWrite LockFileReCheckDataDirRead LogicalRewriteCheckpointSync "
      "LogicalRewriteMappingSync LogicalRewriteMappingWrite LogicalRewriteSync LogicalRewriteTruncate "
      "LogicalRewriteWrite RelationMapRead RelationMapReplace+16 RelationMapSync-16 RelationMapWrite "
      "ReorderBufferRead ReorderBufferWrite ReorderLogicalMappingRead ReplicationSlotRead "
      "ReplicationSlotRestoreSync ReplicationSlotSync ReplicationSlotWrite SLRUFlushSync SLRURead SLRUSync "
      "SLRUWrite SnapbuildRead SnapbuildSync SnapbuildWrite TimelineHistoryFileSync "
      "TimelineHistoryFileWrite TimelineHistoryRead TimelineHistorySync TimelineHistoryWrite "
      "TwophaseFileRead TwophaseFileSync TwophaseFileWrite VersionFileWrite+15 WALSenderTimelineHistoryRead "
      "WALBootstrapSync WALBootstrapWrite WALCopyRead WALCopySync WALCopyWrite WALInitSync WALInitWrite "
      "WALRead WALSync WALSyncMethodAssign WALWrite VersionFileSync+15",
};

static const char *const events_from_17[WEFT_PG_N_CLASSES] = {
  [WEFT_PG_LWLOCK] =
      "? ShmemIndex OidGen XidGen ProcArray SInvalRead SInvalWrite WALBufMapping WALWrite ControlFile ? ? ? "
      "MultiXactGen ? ? RelCacheInit CheckpointerComm TwoPhaseState TablespaceCreate BtreeVacuum "
      "AddinShmemInit Autovacuum AutovacuumSchedule SyncScan RelationMapping ? NotifyQueue "
      "SerializableXactHash SerializableFinishedList SerializablePredicateList ? SyncRep BackgroundWorker "
      "DynamicSharedMemoryControl AutoFile ReplicationSlotAllocation ReplicationSlotControl ? CommitTs "
      "ReplicationOrigin MultiXactTruncation ? LogicalRepWorker XactTruncation ? WrapLimitsVacuum "
      "NotifyQueueTail WaitEventCustom WALSummarizer DSMRegistry InjectionPoint SerialControl "
      "AioWorkerSubmissionQueue+18 XactBuffer CommitTsBuffer SubtransBuffer MultiXactOffsetBuffer "
      "MultiXactMemberBuffer NotifyBuffer SerialBuffer WALInsert BufferContent ReplicationOriginState "
      "ReplicationSlotIO LockFastPath BufferMapping LockManager PredicateLockManager ParallelHashJoin "
      "ParallelBtreeScan+18 ParallelQueryDSA PerSessionDSA PerSessionRecordType PerSessionRecordTypmod "
      "SharedTupleStore SharedTidBitmap ParallelAppend PerXactPredicateList PgStatsDSA PgStatsHash "
      "PgStatsData LogicalRepLauncherDSA LogicalRepLauncherHash DSMRegistryDSA DSMRegistryHash CommitTsSLRU "
      "MultiXactMemberSLRU MultiXactOffsetSLRU NotifySLRU SerialSLRU SubtransSLRU XactSLRU "
      "ParallelVacuumDSA AioUringCompletion+18",
  [WEFT_PG_BUFFER_PIN] = "BufferPin",
  [WEFT_PG_ACTIVITY] =
      "ArchiverMain AutovacuumMain BgwriterHibernate BgwriterMain CheckpointerMain CheckpointerShutdown+18 "
      "IoWorkerMain+18 LogicalApplyMain LogicalLauncherMain LogicalParallelApplyMain RecoveryWalStream "
      "ReplicationSlotsyncMain ReplicationSlotsyncShutdown SysloggerMain WalReceiverMain WalSenderMain "
      "WalSummarizerWal WalWriterMain",
  [WEFT_PG_CLIENT] =
      "ClientRead ClientWrite GssOpenServer LibpqwalreceiverConnect LibpqwalreceiverReceive SslOpenServer "
      "WaitForStandbyConfirmation WalSenderWaitForWal WalSenderWriteData",
  [WEFT_PG_EXTENSION] = "Extension",
  [WEFT_PG_IPC] =
      "AppendReady ArchiveCleanupCommand ArchiveCommand BackendTermination BackupWaitWalArchive "
      "BgworkerShutdown BgworkerStartup BtreePage BufferIo CheckpointDelayComplete CheckpointDelayStart "
      "CheckpointDone CheckpointStart ExecuteGather HashBatchAllocate HashBatchElect HashBatchLoad "
      "HashBuildAllocate HashBuildElect HashBuildHashInner HashBuildHashOuter HashGrowBatchesDecide "
      "HashGrowBatchesElect HashGrowBatchesFinish HashGrowBatchesReallocate HashGrowBatchesRepartition "
      "HashGrowBucketsElect HashGrowBucketsReallocate HashGrowBucketsReinsert LogicalApplySendData "
      "LogicalParallelApplyStateChange LogicalSyncData LogicalSyncStateChange MessageQueueInternal "
      "MessageQueuePutMessage MessageQueueReceive MessageQueueSend MultixactCreation ParallelBitmapScan "
      "ParallelCreateIndexScan ParallelFinish ProcarrayGroupUpdate ProcSignalBarrier Promote "
      "RecoveryConflictSnapshot RecoveryConflictTablespace RecoveryEndCommand RecoveryPause "
      "ReplicationOriginDrop ReplicationSlotDrop RestoreCommand SafeSnapshot SyncRep WalReceiverExit "
      "WalReceiverWaitStart WalSummaryReady XactGroupUpdate WalReceiverUpstreamCatchup+18",
  [WEFT_PG_TIMEOUT] =
      "BaseBackupThrottle CheckpointWriteDelay PgSleep RecoveryApplyDelay RecoveryRetrieveRetryInterval "
      "RegisterSyncRequest SpinDelay VacuumDelay VacuumTruncate WalSummarizerError",
  [WEFT_PG_IO] =
      "AioIoCompletion+18 AioIoUringExecution+18 AioIoUringSubmit+18 BasebackupRead BasebackupSync "
      "BasebackupWrite BuffileRead BuffileTruncate BuffileWrite ControlFileRead ControlFileSync "
      "ControlFileSyncUpdate ControlFileWrite ControlFileWriteUpdate CopyFileCopy+18 CopyFileRead "
      "CopyFileWrite DataFileExtend DataFileFlush DataFileImmediateSync DataFilePrefetch DataFileRead "
      "DataFileSync DataFileTruncate DataFileWrite DsmAllocate DsmFillZeroWrite LockFileAddtodatadirRead "
      "LockFileAddtodatadirSync LockFileAddtodatadirWrite LockFileCreateRead LockFileCreateSync "
      "LockFileCreateWrite LockFileRecheckdatadirRead LogicalRewriteCheckpointSync "
      "LogicalRewriteMappingSync LogicalRewriteMappingWrite LogicalRewriteSync LogicalRewriteTruncate "
      "LogicalRewriteWrite RelationMapRead RelationMapReplace RelationMapWrite ReorderBufferRead "
      "ReorderBufferWrite ReorderLogicalMappingRead ReplicationSlotRead ReplicationSlotRestoreSync "
      "ReplicationSlotSync ReplicationSlotWrite SlruFlushSync SlruRead SlruSync SlruWrite SnapbuildRead "
      "SnapbuildSync SnapbuildWrite TimelineHistoryFileSync TimelineHistoryFileWrite TimelineHistoryRead "
      "TimelineHistorySync TimelineHistoryWrite TwophaseFileRead TwophaseFileSync TwophaseFileWrite "
      "VersionFileSync VersionFileWrite WalsenderTimelineHistoryRead WalBootstrapSync WalBootstrapWrite "
      "WalCopyRead WalCopySync WalCopyWrite WalInitSync WalInitWrite WalRead WalSummaryRead WalSummaryWrite "
      "WalSync WalSyncMethodAssign WalWrite",
};

/* A product that is built on PostgreSQL adds its own name to the version, and may number its events anew. A
 * distribution's packages only add the distribution's. */
guint
weft_pg_known_major (const char *version)
{
  guint64 major;

  if (!g_regex_match_simple ("^PostgreSQL \\d+\\.\\d+( \\((Debian|Ubuntu) [^)]*\\))? on ", version,
                             G_REGEX_RAW, 0))
    return 0;
  major = g_ascii_strtoull (strchr (version, ' '), NULL, 10);
  return major >= WEFT_PG_FIRST_MAJOR && major <= WEFT_PG_LAST_MAJOR ? (guint) major : 0;
}

static void
add_event (WeftPgNames *self, WeftPgClass class, const char *name, gsize length)
{
  g_ptr_array_add (self->events[class], g_ascii_isalpha (*name) ? g_strdup_printf (
                                            "%s: %.*s", self->classes[class], (int) length, name)
                                                                : NULL);
}

static void
add_own_events (WeftPgNames *self, WeftPgClass class, const char *const *names)
{
  for (; *names != NULL; names++)
    add_event (self, class, *names, strlen (*names));
}

static void
add_listed_events (WeftPgNames *self, WeftPgClass class, const char *list, guint major)
{
  g_auto (GStrv) items = g_strsplit (list, " ", -1);

  for (char **item = items; *item != NULL; item++)
    {
      const char *came = strchr (*item, '+');
      const char *went = strchr (*item, '-');

      if ((came == NULL || major >= g_ascii_strtoull (came + 1, NULL, 10))
          && (went == NULL || major < g_ascii_strtoull (went + 1, NULL, 10)))
        add_event (self, class, *item, strcspn (*item, "+-"));
    }
}

WeftPgNames *
weft_pg_names_new (guint major, const char *const *locks, const char *const *lwlocks)
{
  const char *const *lists = major >= FIRST_SORTED_MAJOR ? events_from_17 : events_before_17;
  const guint n_lwlocks = major >= FIRST_SORTED_MAJOR ? 0 : N_EXPORTED_LWLOCKS;
  WeftPgNames *self = g_new0 (WeftPgNames, 1);

  for (WeftPgClass i = 0; i < WEFT_PG_N_CLASSES; i++)
    {
      self->events[i] = g_ptr_array_new_with_free_func (g_free);
      /* The version after 18 renames that class. */
      if (classes[i] != NULL && (major != 0 || i != WEFT_PG_BUFFER_PIN))
        self->classes[i] = g_strconcat (REASON_PREFIX, classes[i], NULL);
    }
  add_own_events (self, WEFT_PG_LOCK, locks);
  add_own_events (self, WEFT_PG_LWLOCK, lwlocks);
  for (WeftPgClass i = 0; major != 0 && i < WEFT_PG_N_CLASSES; i++)
    if (lists[i] != NULL && (i != WEFT_PG_LWLOCK || self->events[i]->len == n_lwlocks))
      add_listed_events (self, i, lists[i], major);
  return self;
}

void
weft_pg_names_free (WeftPgNames *self)
{
  for (gsize i = 0; i < WEFT_PG_N_CLASSES; i++)
    {
      g_free (self->classes[i]);
      g_ptr_array_unref (self->events[i]);
    }
  g_free (self);
}

const char *
weft_pg_names_find (const WeftPgNames *self, guint32 word)
{
  const guint class = word >> WEFT_PG_CLASS_SHIFT;
  const guint number = word - (class << WEFT_PG_CLASS_SHIFT);

  if (class >= WEFT_PG_N_CLASSES)
    return NULL;
  return number < self->events[class]->len && self->events[class]->pdata[number] != NULL
             ? self->events[class]->pdata[number]
             : self->classes[class];
}
