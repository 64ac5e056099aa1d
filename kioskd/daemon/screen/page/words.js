// Everything that a visitor reads. A pair is a headline and the line under it.
// Each sentence is also in every file of languages/, and {} stands for a number.

export const WORDS = {
  idle: ["Hello", "Step up and look at the camera"],
  looking: ["Look at the camera", "One moment"],
  grant: "Welcome",
  deny: "Access denied",
  askForHelp: "Please ask for help",
  enrolling: "Enrolling: {}%",
  noCamera: ["Camera unavailable", "Please ask for help"],
  covered: ["The camera is covered", "Or there is no light"],
  waitFor: "Too many attempts. Try again in {}",
  down: ["Out of service", "Please ask for help"],
};

export const PROMPTS = {
  come_closer: ["Come closer", "Fill the circle with your face"],
  look_at_camera: WORDS.looking,
  blink_or_turn: ["Blink, or turn a little", "Keep looking at the camera"],
  turn_left: ["Turn left", "Turn your head slowly"],
  turn_right: ["Turn right", "Turn your head slowly"],
  watch_light: ["Hold still", "The screen will change colour"],
  confirm_by_card: ["Present your card", "Then look at the camera"],
  done: ["Thank you", "Step away to try again"],
  one_at_a_time: ["One at a time, please", "Others should step out of view"],
  more_light: ["It is too dark", "Turn towards the light"],
  hold_still: ["Hold still", "One moment"],
  show_card: ["Hello", "Present your card, or enter your PIN"],
  pin_only: ["Hello", "Enter your PIN, then press OK"],
  card_only: ["Hello", "Present your card"],
  uncover_face: ["Uncover your face", "Take off any mask or sunglasses"],
  enter_pin: ["Enter your PIN", "Then press OK"],
  wait: ["Please wait", "There have been too many attempts"],
  step_back: ["Please step away", "Then come back and try again"],
  face_or_pass: ["Hello", "Look at the camera, or show it your pass"],
  standing_open: ["The door is open", "Please come in"],
  fire_release: ["Fire alarm", "The door is unlocked"],
  locked_down: ["This door is closed", WORDS.askForHelp],
};

// Other reasons go unexplained: they would tell someone holding up a photo that it had matched,
// or tell the queue a person's business.
export const TRY_AGAIN = "Look at the camera and try again";
export const START_AGAIN = {
  show_card: "Start again with your card or PIN",
  card_only: "Start again with your card",
  pin_only: "Start again with your PIN",
  wait: "Wait a little, then try again",
};
export const DENIALS = {
  unknown_face: TRY_AGAIN,
  close_call: TRY_AGAIN,
  no_sign_of_life: TRY_AGAIN,
  held_picture: TRY_AGAIN,
  challenge_failed: TRY_AGAIN,
  not_in_infrared: TRY_AGAIN,
  liveness_unsure: TRY_AGAIN,
  no_clear_view: TRY_AGAIN,
  too_brief: TRY_AGAIN,
  face_covered: "Take off any mask or sunglasses",
  camera_fault: "The camera is unavailable",
  unknown_card: "This card is not known",
  unknown_pass: "This pass is not valid here",
  wrong_pin: "Wrong PIN",
  timed_out: "That took too long; try again",
  backed_off: "Wait a little, then try again",
  busy: "Wait a little, then try again",
  outside_schedule: "Not at this time of day",
  holiday: "Not on a holiday",
  lockdown: "This door is closed",
};
