//! Pictures of a tab.

use actiondex_snapshot::Rect;
use chromiumoxide_cdp::cdp::browser_protocol::page::{
    CaptureScreenshotFormat, CaptureScreenshotParams, GetLayoutMetricsParams, Viewport,
};
use serde::{Deserialize, Serialize};

use super::{BrowserError, Tab, VIEWPORT, World};

const QUALITY: i64 = 70;
/// In pixels. A longer page is cut.
const TALLEST: f64 = 3000.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Screenshot {
    /// The part of the page that it shows.
    pub area: Rect,
    /// In Base64.
    pub jpeg: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    /// What is in view. The page does not notice.
    Window,
    /// From the top down. The page sees its window resized, so this is for one that we are done with.
    Page,
}

impl Tab {
    pub fn screenshot(
        &self,
        top: &World,
        extent: Extent,
    ) -> impl Future<Output = Result<Screenshot, BrowserError>> + use<> {
        let (connection, session) = (self.connection.clone(), top.session.clone());
        let metrics = connection.send(&session, GetLayoutMetricsParams {});
        async move {
            let metrics = metrics.await?;
            let (window, length) = (metrics.css_visual_viewport, metrics.css_content_size.height);
            let (width, height) = (VIEWPORT.0 as f64, VIEWPORT.1 as f64);
            let clip = (extent == Extent::Page && length > height && window.page_y < TALLEST - height)
                .then(|| Viewport { x: window.page_x, y: 0.0, width, height: length.min(TALLEST), scale: 1.0 });
            let (y, height) = clip.as_ref().map_or((window.page_y, height), |clip| (clip.y, clip.height));
            let area = Rect { x: window.page_x as f32, y: y as f32, width: width as f32, height: height as f32 };
            let capture = CaptureScreenshotParams {
                format: Some(CaptureScreenshotFormat::Jpeg),
                quality: Some(QUALITY),
                capture_beyond_viewport: Some(clip.is_some()),
                optimize_for_speed: Some(true),
                clip,
                ..CaptureScreenshotParams::default()
            };
            Ok(Screenshot { area, jpeg: connection.send(&session, capture).await?.data.into() })
        }
    }
}
