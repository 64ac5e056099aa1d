"""gpiozero's lgpio driver, without its instant of low level on claiming an output."""

import lgpio
from gpiozero.pins.lgpio import LGPIOFactory, LGPIOPin


class SteadyPin(LGPIOPin):  # type: ignore[misc]
    def output_with_state(self, state: bool) -> None:
        """gpiozero claims it low and then sets it, which would pulse an active-low relay."""
        lgpio.gpio_claim_output(self.factory._handle, self._number, int(state))


def steady_factory() -> LGPIOFactory:
    factory = LGPIOFactory()
    factory.pin_class = SteadyPin
    return factory
