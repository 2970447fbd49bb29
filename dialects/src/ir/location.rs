//! Where an op came from.

use super::{Cx, handle};
use crate::ffi::{self, mlir};
use crate::{Error, SourceLocation};

handle! {
    /// A place in the frontend's source, of any of MLIR's kinds.
    Location(MlirLocation)
}

/// A file position, with the name that a location around it gives.
pub struct Frame {
    pub name: Option<String>,
    pub place: SourceLocation,
}

impl<'c> Location<'c> {
    pub fn cx(self) -> Cx<'c> {
        Cx::wrap(mlir!(mlirLocationGetContext(self.raw)))
    }

    pub fn unknown(cx: Cx<'c>) -> Self {
        Self::wrap(mlir!(mlirLocationUnknownGet(cx.raw)))
    }

    pub(crate) fn in_file(cx: Cx<'c>, SourceLocation { file, line, column }: &SourceLocation) -> Self {
        Self::wrap(mlir!(mlirLocationFileLineColGet(cx.raw, ffi::lend(file), *line, *column)))
    }

    /// A message about this place.
    pub fn error(self, message: impl Into<String>) -> Error<'c> {
        Error::new(self, message.into())
    }

    /// The innermost file position, if there is one.
    pub fn source(self) -> Option<SourceLocation> {
        self.frames().into_iter().next()
    }

    /// The file position, followed by that of each call that it was inlined through.
    pub fn frames(self) -> Vec<SourceLocation> {
        self.named_frames().into_iter().map(|frame| frame.place).collect()
    }

    /// The name, if this is a name location.
    pub fn name(self) -> Option<String> {
        let name = mlir!(mlirLocationIsAName(self.raw)).then(|| mlir!(mlirLocationNameGetName(self.raw)))?;
        Some(String::from_utf8_lossy(ffi::bytes(mlir!(mlirIdentifierStr(name)))).into_owned())
    }

    /// This place, in code that was inlined at `caller`.
    pub fn called_from(self, caller: Self) -> Self {
        Self::wrap(mlir!(mlirLocationCallSiteGet(self.raw, caller.raw)))
    }

    /// The same place without LLVM's debug scopes, which hold only for code in the function that they were made for.
    pub fn without_scopes(self) -> Self {
        let raw = self.raw;
        if mlir!(mlirLocationIsACallSite(raw)) {
            let callee = Self::wrap(mlir!(mlirLocationCallSiteGetCallee(raw)));
            let caller = Self::wrap(mlir!(mlirLocationCallSiteGetCaller(raw)));
            return callee.without_scopes().called_from(caller.without_scopes());
        }
        let Some(parts) = self.fused_parts() else { return self };
        let placed = parts.into_iter().find(|part| part.source().is_some());
        placed.map_or(Self::unknown(self.cx()), Self::without_scopes)
    }

    fn fused_parts(self) -> Option<Vec<Self>> {
        mlir!(mlirLocationIsAFused(self.raw)).then_some(())?;
        let mut parts = vec![self.raw; mlir!(mlirLocationFusedGetNumLocations(self.raw)) as usize];
        mlir!(mlirLocationFusedGetLocations(self.raw, parts.as_mut_ptr()));
        Some(parts.into_iter().map(Self::wrap).collect())
    }

    /// The [frames](Self::frames), each with the innermost name around it alone. In a call site that is a function's.
    pub fn named_frames(self) -> Vec<Frame> {
        let raw = self.raw;
        if mlir!(mlirLocationIsAFileLineColRange(raw)) {
            let file = mlir!(mlirIdentifierStr(mlir!(mlirLocationFileLineColRangeGetFilename(raw))));
            let place = SourceLocation {
                file: String::from_utf8_lossy(ffi::bytes(file)).into_owned(),
                line: mlir!(mlirLocationFileLineColRangeGetStartLine(raw)) as u32,
                column: mlir!(mlirLocationFileLineColRangeGetStartColumn(raw)) as u32,
            };
            vec![Frame { name: None, place }]
        } else if mlir!(mlirLocationIsACallSite(raw)) {
            let parts =
                [mlir!(mlirLocationCallSiteGetCallee(raw)), mlir!(mlirLocationCallSiteGetCaller(raw))];
            parts.into_iter().flat_map(|part| Self::wrap(part).named_frames()).collect()
        } else if mlir!(mlirLocationIsAName(raw)) {
            let mut frames = Self::wrap(mlir!(mlirLocationNameGetChildLoc(raw))).named_frames();
            if let [Frame { name: name @ None, .. }] = &mut frames[..] {
                *name = self.name();
            }
            frames
        } else {
            let mut parts = self.fused_parts().into_iter().flatten().map(Self::named_frames);
            parts.find(|frames| !frames.is_empty()).unwrap_or_default()
        }
    }
}
