//! Notices that a site has changed while its searches still succeed.

/// A smaller loss of confidence comes of the query or of a banner.
const FALL: f64 = 0.08;
const FALLS_IN_A_ROW: u32 = 3;

/// What is usual for one step on one site.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Baseline {
    /// The best since the last change.
    pub confidence: f64,
    pub falls: u32,
}

impl Baseline {
    pub fn new(confidence: f64) -> Baseline {
        Baseline { confidence, falls: 0 }
    }

    /// With one more reading, and whether that makes a change. The new level is then the usual one.
    pub fn after(self, confidence: f64) -> (Baseline, bool) {
        match self.falls + 1 {
            _ if confidence > self.confidence - FALL => (Baseline::new(confidence.max(self.confidence)), false),
            FALLS_IN_A_ROW.. => (Baseline::new(confidence), true),
            falls => (Baseline { falls, ..self }, false),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lasting_fall_is_one_change_however_slowly_it_came() {
        let mut baseline = Baseline::new(0.95);
        let changes = [0.7, 0.95, 0.92, 0.89, 0.86, 0.85, 0.84, 0.84, 0.84, 0.84].into_iter().filter(|&confidence| {
            let has_changed;
            (baseline, has_changed) = baseline.after(confidence);
            has_changed
        });
        assert_eq!(changes.collect::<Vec<_>>(), [0.84]);
    }
}
