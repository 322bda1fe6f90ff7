// SPDX-License-Identifier: GPL-2.0-only
#include "aliases.h"

IBCORE_ALIAS_MODULE("objects for drivers' own verbs");
