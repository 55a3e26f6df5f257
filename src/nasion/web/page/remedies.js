// What to do about each kind of error, in terms of what the page offers. The API's wording is in refusals.py.

const PANEL = "under “How to read scans”";
const CHECK_NAME = "Check the name and the scan.";
// `field` is the setting that may help.
const REMEDIES = {
  intrinsics: { text: `Drop the camera's intrinsics file, or type its fx,fy,cx,cy ${PANEL}.`, field: "intrinsics" },
  "wrong-intrinsics": { text: "Drop the depth stream's intrinsics file, for this image size and crop." },
  "depth-unit": { text: `Correct “mm in one depth step” ${PANEL}.`, field: "depth_unit" },
  "not-depth": {
    text: `Drop the camera's 16-bit PNG or .raw file. For a grey range image, type ortho: and the millimetres between
           its pixels as the intrinsics ${PANEL}.`,
    field: "intrinsics",
  },
  scale: {
    text: `Give its unit, or a depth image's step and intrinsics, ${PANEL}. Measure, do not guess.`,
    field: "units",
  },
  "no-face": {
    text: `Scan a whole, bare face from the front. If there is one, give the unit or the nose tip ${PANEL}.`,
    field: "nose",
  },
  "several-faces": { text: `Scan the person alone, crop the scan, or give their nose tip ${PANEL}.` },
  "poor-scan": { text: "Scan the person again." },
  "same-scan": { text: CHECK_NAME },
  "someone-else": { text: CHECK_NAME },
  unlike: { text: CHECK_NAME },
  "not-enrolled": { text: "They may have just been removed." },
  "no-such-scan": { text: "It may have just been removed." },
};

function worded({ error, code, cause }) {
  return code in REMEDIES ? `${cause}. ${REMEDIES[code].text}` : error;
}
