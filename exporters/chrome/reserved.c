#include "exporters/chrome/reserved.h"

#include "model/base/memory.h"

// Sorted. A test tries every name that the pinned DevTools engine knows.
static const char *const reserved[] = {
	"AbortPostTaskCallback",
	"ActivateLayerTree",
	"BeginMainThreadFrame",
	"BeginRemoteFontLoad",
	"CommitLoad",
	"CompositeLayers",
	"CpuProfile",
	"DOMStats",
	"FireIdleCallback",
	"FrameCommittedInBrowser",
	"FunctionCall",
	"InteractiveTime",
	"InvalidateLayout",
	"LargestImagePaint::Candidate",
	"LargestTextPaint::Candidate",
	"LayoutInvalidationTracking",
	"LayoutShift",
	"MarkDOMContent",
	"MarkLoad",
	"MetaCharsetCheck",
	"NeedsBeginFrameChanged",
	"Paint",
	"PaintImage",
	"PaintTimingVisualizer::Viewport",
	"ParseAuthorStyleSheet",
	"ParseHTML",
	"PreloadRenderBlockingStatusChange",
	"ProfileChunk",
	"RenderFrameHostImpl::DidCommitSameDocumentNavigation",
	"RequestIdleCallback",
	"RequestMainThreadFrame",
	"ResourceChangePriority",
	"ResourceFinish",
	"ResourceMarkAsCached",
	"ResourceReceiveResponse",
	"ResourceReceivedData",
	"ResourceSendRequest",
	"ResourceWillSendRequest",
	"RunPostTaskCallback",
	"SchedulePostTaskCallback",
	"ScheduleStyleInvalidationTracking",
	"ScheduleStyleRecalculation",
	"SetLayerTreeId",
	"SoftNavigationStart",
	"StyleInvalidatorInvalidationTracking",
	"StyleRecalcInvalidationTracking",
	"SyntheticNetworkRequest",
	"SyntheticSoftFirstContentfulPaint",
	"TimerFire",
	"TimerInstall",
	"TracingSessionIdForWorker",
	"TracingStartedInBrowser",
	"TracingStartedInPage",
	"UpdateLayoutTree",
	"UserTiming::Measure",
	"WebSocketCreate",
	"WebSocketDestroy",
	"WebSocketReceive",
	"WebSocketReceiveHandshakeResponse",
	"WebSocketSend",
	"WebSocketSendHandshakeRequest",
	"firstContentfulPaint",
	"firstPaint",
	"largestContentfulPaint::Candidate",
	"largestContentfulPaint::CandidateForSoftNavigation",
	"navigationStart",
	"process_name",
	"thread_name",
};

static int compare(const void *name, const void *entry)
{
	return strcmp(name, *(const char *const *)entry);
}

bool is_reserved_by_devtools(const char *name)
{
	return bsearch(name, reserved, COUNT_OF(reserved), sizeof *reserved, compare);
}
