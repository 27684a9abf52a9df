/* The options that say which running processes a command is about. */
#pragma once

#include "collect/recorder/selection.h"

/* As typed. */
typedef struct
{
  char **cgroups;
  char **units;
  gboolean no_children;
} WeftSelectionWords;

void weft_selection_words_clear (WeftSelectionWords *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (WeftSelectionWords, weft_selection_words_clear)

/* The entries of a GOptionEntry array that fill @words. */
#define WEFT_SELECTION_ENTRIES(words)                                                                        \
  { "no-children",                                                                                           \
    0,                                                                                                       \
    0,                                                                                                       \
    G_OPTION_ARG_NONE,                                                                                       \
    &(words)->no_children,                                                                                   \
    "Only the named processes, without their descendants, old or new",                                       \
    NULL },                                                                                                  \
      { "cgroup",                                                                                            \
        0,                                                                                                   \
        0,                                                                                                   \
        G_OPTION_ARG_FILENAME_ARRAY,                                                                         \
        &(words)->cgroups,                                                                                   \
        "Every process in this cgroup and those beneath it, such as a container's",                          \
        "CGROUP" },                                                                                          \
  {                                                                                                          \
    "unit", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &(words)->units, "Every process of this systemd unit", "UNIT" \
  }

/* @targets are lists of pids and names, or NULL. With no word at all, @selection stays empty. */
gboolean weft_selection_parse (WeftSelection *selection, const WeftSelectionWords *words, char **targets,
                               GError **error);
