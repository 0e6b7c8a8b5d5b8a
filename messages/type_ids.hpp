#pragma once

// Every message that actors exchange, by the header that defines it.

#include "messages/caf.hpp"

CAF_BEGIN_TYPE_ID_BLOCK(weft, caf::first_custom_type_id)

// common.hpp
WEFT_LOCAL_MESSAGE(Done)
WEFT_LOCAL_MESSAGE(Tick)
WEFT_LOCAL_MESSAGE(Reconfigure)

// hub.hpp
WEFT_LOCAL_MESSAGE(Event)
WEFT_LOCAL_MESSAGE(EventBatch)
WEFT_LOCAL_MESSAGE(Subscribe)
WEFT_LOCAL_MESSAGE(Flush)
WEFT_LOCAL_MESSAGE(ReopenLog)

// scheduler.hpp
WEFT_LOCAL_MESSAGE(SubmitSmps)
WEFT_LOCAL_MESSAGE(SmpResults)
WEFT_LOCAL_MESSAGE(SendMads)
WEFT_LOCAL_MESSAGE(IncomingMads)
WEFT_LOCAL_MESSAGE(PortInput)
WEFT_LOCAL_MESSAGE(Traps)
WEFT_LOCAL_MESSAGE(Listeners)
WEFT_LOCAL_MESSAGE(SetEpoch)

// stages.hpp
WEFT_LOCAL_MESSAGE(Discover)
WEFT_LOCAL_MESSAGE(Discovered)
WEFT_LOCAL_MESSAGE(AssignLids)
WEFT_LOCAL_MESSAGE(LidsAssigned)
WEFT_LOCAL_MESSAGE(ConfigurePorts)
WEFT_LOCAL_MESSAGE(ActivateLinks)
WEFT_LOCAL_MESSAGE(PortsWritten)
WEFT_LOCAL_MESSAGE(Route)
WEFT_LOCAL_MESSAGE(Routed)
WEFT_LOCAL_MESSAGE(ProgramPKeys)
WEFT_LOCAL_MESSAGE(PKeysProgrammed)
WEFT_LOCAL_MESSAGE(ProgramQos)
WEFT_LOCAL_MESSAGE(Programmed)
WEFT_LOCAL_MESSAGE(Audit)
WEFT_LOCAL_MESSAGE(Audited)

// election.hpp
WEFT_LOCAL_MESSAGE(Elect)
WEFT_LOCAL_MESSAGE(Role)
WEFT_LOCAL_MESSAGE(Watch)

// sweep.hpp and supervisor.hpp
WEFT_LOCAL_MESSAGE(Stages)
WEFT_LOCAL_MESSAGE(Inspect)
WEFT_LOCAL_MESSAGE(Reload)
WEFT_LOCAL_MESSAGE(Adopt)
WEFT_LOCAL_MESSAGE(ReloadResult)
WEFT_LOCAL_MESSAGE(SweepEnded)
WEFT_LOCAL_MESSAGE(Stop)

// sa.hpp
WEFT_LOCAL_MESSAGE(ProgramMulticast)
WEFT_LOCAL_MESSAGE(MulticastProgrammed)
WEFT_LOCAL_MESSAGE(PublishView)
WEFT_LOCAL_MESSAGE(KnownSms)

CAF_END_TYPE_ID_BLOCK(weft)
