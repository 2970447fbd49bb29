//! Where an op came from.

use super::{Cx, handle};
use crate::ffi::{self, mlir};
use crate::{Error, SourceLocation};

handle! {
    /// A place in the frontend's source, of any of MLIR's kinds.
    Location(MlirLocation)
}

impl<'c> Location<'c> {
    pub fn cx(self) -> Cx<'c> {
        Cx::wrap(mlir!(mlirLocationGetContext(self.raw)))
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
        let raw = self.raw;
        if mlir!(mlirLocationIsAFileLineColRange(raw)) {
            let file = mlir!(mlirIdentifierStr(mlir!(mlirLocationFileLineColRangeGetFilename(raw))));
            vec![SourceLocation {
                file: String::from_utf8_lossy(ffi::bytes(file)).into_owned(),
                line: mlir!(mlirLocationFileLineColRangeGetStartLine(raw)) as u32,
                column: mlir!(mlirLocationFileLineColRangeGetStartColumn(raw)) as u32,
            }]
        } else if mlir!(mlirLocationIsACallSite(raw)) {
            let parts =
                [mlir!(mlirLocationCallSiteGetCallee(raw)), mlir!(mlirLocationCallSiteGetCaller(raw))];
            parts.into_iter().flat_map(|part| Self::wrap(part).frames()).collect()
        } else if mlir!(mlirLocationIsAName(raw)) {
            Self::wrap(mlir!(mlirLocationNameGetChildLoc(raw))).frames()
        } else if mlir!(mlirLocationIsAFused(raw)) {
            let mut parts = vec![raw; mlir!(mlirLocationFusedGetNumLocations(raw)) as usize];
            mlir!(mlirLocationFusedGetLocations(raw, parts.as_mut_ptr()));
            parts
                .into_iter()
                .map(|part| Self::wrap(part).frames())
                .find(|frames| !frames.is_empty())
                .unwrap_or_default()
        } else {
            Vec::new()
        }
    }
}
